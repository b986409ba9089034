"""Runs the contest over several splits of a folder."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from covote.core.errors import InputError, counted, some
from covote.core.progress import progress
from covote.filtering.methods.dataset import UNKNOWN
from covote.filtering.pictures import find_sources, gather
from covote.filtering.simulation.contest import Contest
from covote.filtering.simulation.workers import SimulatedWorkers
from covote.ml.backbone import Backbone
from covote.study.settings.filter import FilterSettings
from covote.study.setup.inspection import Inspector


@dataclass(frozen=True)
class Simulation:
    """The arguments of `covote filter simulate`. Costs are in cents."""

    images: Path
    foreign: Path | None
    per_class: int
    splits: int
    workers: SimulatedWorkers
    settings: FilterSettings
    answer_cost: int
    expert_cost: int
    seed: int

    def run(self, device: str) -> tuple[pd.DataFrame, str]:
        """A row for each split, method and round, and a sentence on the pictures."""
        found, classes = find_sources(self.images, self.foreign)
        inspector = Inspector.suited_to(found, crop=False)
        gathered = gather(found, classes, inspector, self.images, self.foreign)
        truth = gathered.labels
        sizes = np.bincount(truth[truth != UNKNOWN])
        if few := [f"{classes[at]} has {sizes[at]}" for at in np.flatnonzero(sizes < self._least)]:
            raise InputError(
                f"Each class needs {self._least} pictures: {self.per_class} for the experts, one "
                f"for the pool and one to test on. In {self.images}, {some(few)}. Add pictures, "
                "remove the class, or lower --per-class."
            )
        backbone = Backbone(self.settings.model, device)
        files = [image.source.path for image in gathered.images]
        features = backbone.look(files, preparation=inspector.preparation).features
        rows = []
        for split in progress(range(1, self.splits + 1), "Trying the methods"):
            rng = np.random.default_rng([self.seed, split])
            contest = Contest.split(
                features, truth, self.per_class, self.workers, self.settings, rng
            )
            steps = contest.run(self.expert_cost / self.answer_cost)
            rows += [{"split": split, **asdict(step)} for step in steps]
        table = pd.DataFrame(rows)
        cents = table["answers"] * self.answer_cost + table["expert_labels"] * self.expert_cost
        foreign = int((truth == UNKNOWN).sum())
        return table.assign(cost=cents / 100), (
            f"The pictures were split at random {self.splits:,} times. Each split has "
            f"{len(classes)} classes with "
            f"{counted(self.per_class, 'expert label')} each, a pool of "
            f"{len(contest.dataset.pool):,} unlabelled pictures"
            f"{f' ({foreign:,} of no class)' * bool(foreign)}, and "
            f"{counted(len(contest.test.labels), 'test picture')} that no method trains on. "
            f"The classifier is a linear layer on the frozen network {backbone.name}."
        )

    @property
    def _least(self) -> int:
        return self.per_class + 2
