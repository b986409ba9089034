"""Stores a small simulated filtering study: `python -m tests.releases.make_filtering FOLDER`."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from covote.filtering.create import FilteringRecipe, create_study
from covote.monitoring.monitor import Monitor
from covote.study.folder import open_study
from covote.study.participants.participation import Participation
from tests.filtering.simulated import judge, tinted
from tests.releases.storing import store

target, classes = Path(sys.argv[1]), ["red", "blue"]
with TemporaryDirectory() as root:
    folder = Path(root, "study")
    pictures = tinted(Path(root, "known"), 3, 0, classes), tinted(Path(root, "pool"), 3, 1, classes)
    create_study(folder, FilteringRecipe(*pictures, check=False, trials=4))
    subprocess.run([sys.executable, "-m", "covote", "filter", "round", folder, "--yes"], check=True)
    with open_study(folder) as study:
        for number in range(Monitor(study).status().places):
            judge(Participation(study), f"simulated{number}")
        store(study, target)
