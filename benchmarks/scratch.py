"""Throwaway copies of a study, for the server's benchmarks."""

import math
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from covote.study.design import sync_design
from covote.study.folder import Study, open_study
from covote.study.setup.create import copy_study
from tests.postgres import running_postgres
from tests.studies import set_options


@contextmanager
def scratch_study(
    source: Path, places: int = 0, postgres: bool = False, adaptive: bool = False
) -> Iterator[Study]:
    """With at least `places` places, a budget to check, and no comprehension check."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory())) / "study"
        with open_study(source) as original:
            plan, _ = copy_study(original, folder)
        votes = plan.votes_per_item * max(math.ceil(places / plan.finishers), 1)
        set_options(folder, "design", votes_per_item=votes)
        if adaptive:
            set_options(folder, "design", allocation="adaptive")
            shutil.copytree(source / "scores", folder / "scores", dirs_exist_ok=True)
        set_options(folder, "check", enabled=False)
        set_options(folder, "pay", budget=10_000_000)
        set_options(folder, "server", entries_per_hour=1_000_000)  # all come from one address
        if postgres:
            cluster = stack.enter_context(running_postgres(durable=True))
            set_options(folder, "server", database=cluster.new_database())
        study = stack.enter_context(open_study(folder))
        sync_design(study)
        yield study
