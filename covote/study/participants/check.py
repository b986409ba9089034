"""The comprehension check: which pictures a participant gets, and whether they passed."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from covote.core.errors import InputError
from covote.study.files import manifest
from covote.study.files.manifest import PracticePicture
from covote.study.folder import Study
from covote.study.settings.task import Check
from covote.study.tasks import task_of


@dataclass(frozen=True)
class ComprehensionCheck:
    rules: Check
    pool: list[PracticePicture]

    @classmethod
    def load(cls, study: Study) -> Self:
        """Practice and catch trials draw on the same pictures."""
        rules, session = study.settings.check, study.settings.session
        if not (rules.enabled or session.practice or session.catch):
            return cls(rules, [])
        pool = manifest.read_practice(study.folder, list(task_of(study).answers))
        for name, count in (("practice", session.practice), ("catch", session.catch)):
            if len(pool) < count:
                raise InputError(
                    f"`{name}` is {count}, but {study.folder / manifest.PRACTICE} lists "
                    f"{len(pool)} pictures. List more there, or change [session] in study.toml."
                )
        if rules.enabled and len(pool) < rules.pictures:
            raise InputError(
                f"The check shows {rules.pictures} pictures, but {study.folder / manifest.PRACTICE}"
                f" lists {len(pool)}. List more there, or change [check] in study.toml."
            )
        return cls(rules, pool)

    def pictures(self, shuffle_key: str, attempt: int) -> list[PracticePicture]:
        """The same on every reload, and new at each attempt while the pool lasts.

        After that, no picture comes in the place that it had in the attempt before.
        """
        order = random.Random(shuffle_key).sample(self.pool, len(self.pool))
        count = self.rules.pictures
        first = attempt * (count if count < len(order) else 1)
        return [order[(first + step) % len(order)] for step in range(count)]

    def passes(
        self, shuffle_key: str, attempt: int, labels: list[str], current: Mapping[str, str]
    ) -> bool:
        """`current` has each label's name now, since a team may have renamed a class."""
        shown = zip(self.pictures(shuffle_key, attempt), labels, strict=True)
        right = sum(current[picture.label] == current.get(label) for picture, label in shown)
        return right >= self.rules.needed
