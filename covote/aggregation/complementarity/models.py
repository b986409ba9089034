"""Groups models by how far they were fine-tuned, which their names say."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

_BEFORE_AN_EPOCH = ["untuned", "partial"]


@dataclass(frozen=True)
class Model:
    name: str
    network: str
    level: str  # Empty if the name gives none.


def natural(text: str) -> list[str | float]:
    """A sort key that puts 95 before 110, and epoch-2 before epoch-10."""
    parts = re.split(r"(\d+(?:\.\d+)?)", text)
    return [float(part) if at % 2 else part for at, part in enumerate(parts)]


def by_level(names: Iterable[str], grouped: bool = True) -> dict[str, list[Model]]:
    """Return the models of each level, the least tuned first. Ungrouped, all share one."""
    models = [_parse(name) if grouped else Model(name, name, "") for name in names]

    def order(level: str) -> tuple[int, list[str | float]]:
        early = level in _BEFORE_AN_EPOCH
        return _BEFORE_AN_EPOCH.index(level) if early else len(_BEFORE_AN_EPOCH), natural(level)

    levels = sorted(dict.fromkeys(model.level for model in models), key=order)
    return {level: [model for model in models if model.level == level] for level in levels}


def _parse(name: str) -> Model:
    if "@" in name:
        network, _, level = name.rpartition("@")
    else:
        # A model found in several files is read as file:model. ImageNet-16H has a file a level.
        level, _, network = name.rpartition(":")
    return Model(name, network, level)
