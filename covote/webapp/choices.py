"""The classes as buttons: their names, pictures and layout."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from covote.imaging.categories import IMAGENET_INDICES
from covote.study.folder import Study
from covote.webapp.illustrations import example_addresses

MAX_COLUMNS = 6
# Beyond either, tiles would hide classes or break words, so they become a list.
MAX_TILES, MAX_TILE_WORD = 20, 12
MIN_SEARCHED = 17


@dataclass(frozen=True)
class Choice:
    label: str
    name: str  # as it is shown
    icon: str | None
    examples: list[str]  # their addresses


@dataclass(frozen=True)
class ClassButtons:
    each: list[Choice]

    @classmethod
    def of(cls, study: Study, classes: Sequence[str]) -> Self:
        names, examples = study.settings.class_names, example_addresses(study, classes)
        return cls(
            [
                Choice(
                    label,
                    names.get(label) or label.replace("_", " "),
                    label.lower() if label.lower() in IMAGENET_INDICES else None,
                    examples.get(label, []),
                )
                for label in classes
            ]
        )

    @property
    def columns(self) -> int:
        count = len(self.each)
        return count if count <= 3 else min(math.ceil(math.sqrt(count)), MAX_COLUMNS)

    @property
    def longest_word(self) -> int:
        """A line can break after a hyphen."""
        parts = (one.name.replace("-", "- ").split() for one in self.each)
        return max((len(word) for words in parts for word in words), default=0)

    @property
    def is_list(self) -> bool:
        return len(self.each) > MAX_TILES or self.longest_word > MAX_TILE_WORD

    @property
    def has_search(self) -> bool:
        return len(self.each) >= MIN_SEARCHED

    @property
    def has_examples(self) -> bool:
        return any(one.examples for one in self.each)

    @property
    def digits_spell(self) -> bool:
        return any(letter.isdigit() for one in self.each for letter in one.name)

    @property
    def are_single_keys(self) -> bool:
        return all(len(one.name) == 1 for one in self.each)
