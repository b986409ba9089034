"""The switches that give the paper's variants of the model."""

from dataclasses import dataclass
from itertools import product

from covote.core.errors import InputError

MACHINE_OUTPUTS = {
    "scores": "full scores",
    "label": "label alone",
    "bins": "label and top score in three bins",
}


@dataclass(frozen=True)
class Variant:
    per_class: bool = False  # Each class has its own a and b.
    confidence: bool = True  # People's ratings are used.
    machine: str = "scores"  # What is seen of a model.

    def __post_init__(self) -> None:
        if self.machine not in MACHINE_OUTPUTS:
            raise InputError(f"machine is {self.machine!r}. Choose scores, label or bins.")

    @property
    def number(self) -> int:
        """Its row in the paper's Table S2, or one after those with the score in bins."""
        return VARIANTS.index(self) + 1

    def __str__(self) -> str:
        return (
            f"errors {'by class' if self.per_class else 'shared by classes'}, "
            f"{'with' if self.confidence else 'without'} people's confidence, "
            f"and a model seen through its {MACHINE_OUTPUTS[self.machine]}"
        )


VARIANTS = [
    Variant(per_class, confidence, machine)
    for machine, confidence, per_class in product(MACHINE_OUTPUTS, (True, False), (True, False))
]
TABLE_S2 = 8  # The first so many.


def listed_variants(text: str) -> list[Variant]:
    """Read a list such as "1,6" or "all,10", in which "all" is the whole of Table S2."""
    known = {str(variant.number): [variant] for variant in VARIANTS} | {"all": VARIANTS[:TABLE_S2]}
    words = text.lower().replace(",", " ").split()
    if unknown := [word for word in words if word not in known]:
        raise InputError(
            f"{unknown[0]!r} is not a variant. Give all, or numbers from 1 to {len(VARIANTS)}, "
            "as in --variants 1,6."
        )
    return [variant for word in words for variant in known[word]]
