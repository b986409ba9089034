"""The comprehension check. It tests the task and not the eye: its query is one of its examples."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import ImageOps

from covote.core.tables import write_table
from covote.filtering.methods.dataset import UNKNOWN, Rows
from covote.filtering.methods.examples import Examples
from covote.filtering.sheets import write_sheet
from covote.imaging.loading import load_picture
from covote.study.files import manifest
from covote.study.settings.filter import FilterSettings
from covote.study.tasks.filtering import AGREE, DISAGREE

QUESTIONS = 16


def write_check(folder: Path, files: list[Path], labels: Rows, rng: np.random.Generator) -> Rows:
    """Return the pictures that it may show. They are few, as no hidden question can use them."""
    settings, sizes = FilterSettings(), np.bincount(labels[labels != UNKNOWN])
    classes = np.lexsort((rng.random(len(sizes)), -sizes))[: settings.examples + 1].tolist()
    shown = np.full_like(labels, UNKNOWN)
    for label in classes:
        own = rng.permutation(np.flatnonzero(labels == label))
        shown[own[: min(settings.examples, (len(own) + 1) // 2)]] = label
    examples = Examples(shown, np.zeros(len(labels)), settings, rng)
    (folder / "stimuli" / "practice").mkdir()
    tiles = {int(row): load_picture(files[row]) for row in np.flatnonzero(shown != UNKNOWN)}
    listed = []
    for number in range(QUESTIONS):
        proposal, *rivals = rng.permutation(classes).tolist()
        groups = [
            [tiles[row] for row in group]
            for group in (examples.group_a(proposal), examples.group_b(rivals))
        ]
        source = groups[number % 2]
        query = ImageOps.mirror(source[rng.integers(len(source))])
        file = f"practice/{number + 1}.jpg"
        write_sheet(folder / "stimuli" / file, query, None, groups, settings.examples)
        listed.append({"file": file, "label": (AGREE, DISAGREE)[number % 2]})
    write_table(pd.DataFrame(listed), folder / manifest.PRACTICE)
    return np.array(list(tiles))
