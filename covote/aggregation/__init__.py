"""Tables of votes, scores and gold in; labels with probabilities out."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from covote.aggregation.pair.estimator import Pair
    from covote.aggregation.panel import Panel
    from covote.aggregation.theory import (
        classifier_accuracy,
        complementarity_zone,
        is_complementary,
        pair_accuracy,
    )

__all__ = [
    "Pair",
    "Panel",
    "classifier_accuracy",
    "complementarity_zone",
    "is_complementary",
    "pair_accuracy",
]

_MODELS = {"Pair": "pair.estimator", "Panel": "panel"}


def __getattr__(name: str) -> object:
    # Imported on first use, since loading one model takes about as long as fitting the other.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODELS.get(name, 'theory')}"), name)


def __dir__() -> list[str]:
    return __all__
