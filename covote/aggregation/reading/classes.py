"""The classes of a set of tables, under one spelling each."""

from collections import Counter
from collections.abc import Iterable, Sequence

from covote.core.spelling import class_key, folded


class Vocabulary:
    """A class keeps the first spelling that is added."""

    def __init__(self, declared: Sequence[str] = ()) -> None:
        # A study that was made with the classes 1 and 1.0 has shown people two buttons.
        times = Counter(map(class_key, set(map(folded, declared))))
        self._exact = {name for name in declared if times[class_key(name)] > 1}
        self._spelling: dict[str, str] = {}
        self._typed: set[str] = set()
        self.add(declared)

    def key(self, label: str) -> str:
        return label if label in self._exact else class_key(label)

    def add(self, labels: Iterable[str]) -> None:
        for label in labels:
            self._spelling.setdefault(self.key(label), label)
            self._typed.add(label)

    def __contains__(self, label: object) -> bool:
        return self.key(str(label)) in self._spelling

    def __len__(self) -> int:
        return len(self._spelling)

    @property
    def names(self) -> list[str]:
        return [self._spelling[key] for key in sorted(self._spelling)]

    def positions(self) -> dict[str, int]:
        """Return the place in `names` of every spelling that was added."""
        at = {key: place for place, key in enumerate(sorted(self._spelling))}
        return {label: at[self.key(label)] for label in self._typed}

    def respelled(self) -> dict[str, str]:
        """Return the name that each other spelling is read as."""
        names = {label: self._spelling[self.key(label)] for label in sorted(self._typed)}
        return {label: name for label, name in names.items() if label != name}
