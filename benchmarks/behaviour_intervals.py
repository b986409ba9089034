"""How often `covote behaviour` finds a difference between two simulated groups that have none.

    python benchmarks/behaviour_intervals.py [REPEATS]

Each design has two groups, and people and items that differ at random.
"""

import sys
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from covote.aggregation.behaviour.intervals import Sample
from covote.aggregation.behaviour.performance import MEASURES


@dataclass(frozen=True)
class NullDesign:
    """The spreads are standard deviations of log-odds, and a quarter of that in log times."""

    people: int  # In each group.
    items: int
    trials: int  # For each person, drawn at random.
    person_spread: float = 0.5
    item_spread: float = 1.5
    interaction: float = 0.0  # An item may be harder for one group, and another for the other.
    ease: float = 1.0
    within: bool = False  # Whether the same people are in both groups.
    uneven: bool = False  # Whether a few people answer most, as in a crowd.


DESIGNS = {
    "3 people a group, 100 items": NullDesign(3, 100, 100),
    "5 people a group, 100 items": NullDesign(5, 100, 100),
    "5 people a group, 20 items": NullDesign(5, 20, 20),
    "5 people who do not differ": NullDesign(5, 100, 100, person_spread=0),
    "5 people who differ widely": NullDesign(5, 100, 100, person_spread=1.2),
    "5 people, items that favour a group": NullDesign(5, 100, 100, interaction=0.8),
    "10 people, 40 of 200 items each": NullDesign(10, 200, 40),
    "30 people, 50 of 250 items each": NullDesign(30, 250, 50),
    "30 people, 97% right": NullDesign(30, 250, 50, ease=4.5),
    "50 people, 10 items that favour a group": NullDesign(50, 10, 10, interaction=0.8),
    "10 people, each in both groups": NullDesign(10, 200, 40, within=True),
    "40 people, of whom a few answer most": NullDesign(40, 500, 30, uneven=True),
}


def groups(design: NullDesign, rng: np.random.Generator) -> list[dict[str, Sample]]:
    """Return each group's accuracy and log times."""
    difficulty = rng.normal(0, design.item_spread, design.items)
    ability = rng.normal(0, design.person_spread, 2 * design.people)
    found = []
    for group in range(2):
        sizes = np.full(design.people, design.trials)
        if design.uneven:
            sizes = (sizes * rng.lognormal(-0.5, 1.2, design.people)).astype(int)
            sizes = sizes.clip(1, design.items)
        item = np.concatenate([rng.permutation(design.items)[:size] for size in sizes])
        person = np.repeat(np.arange(design.people), sizes)
        person += 0 if design.within else group * design.people
        own = difficulty + rng.normal(0, design.interaction, design.items)
        odds = design.ease + ability[person] - own[item]
        right = (rng.random(len(item)) < expit(odds)).astype(float)
        time = rng.normal(-odds / 4, 0.4)
        found.append({"accuracy": Sample(right, person, item), "time": Sample(time, person, item)})
    return found


def error_rates(design: NullDesign, repeats: int, seed: int = 0) -> dict[str, float]:
    """Return how often an interval excludes no difference, or one group's true accuracy."""
    rng = np.random.default_rng(seed)
    spread = np.linalg.norm([design.person_spread, design.item_spread, design.interaction])
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    accuracy = expit(design.ease + spread * nodes) @ weights / weights.sum()
    errors = {"accuracy differs": 0, "time differs": 0, "accuracy missed": 0}
    for _ in range(repeats):
        first, second = groups(design, rng)
        intervals = (
            (MEASURES["accuracy"].against(first["accuracy"], second["accuracy"]), 0),
            (MEASURES["time"].against(first["time"], second["time"]), 1),
            (MEASURES["accuracy"].alone(first["accuracy"]), accuracy),
        )
        for name, (found, truth) in zip(errors, intervals, strict=True):
            errors[name] += not found.low <= truth <= found.high
    return {name: count / repeats for name, count in errors.items()}


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    print(f"Simulated data, {repeats:,} experiments a design. Each share should be about 5%.")
    for name, design in DESIGNS.items():
        rates = error_rates(design, repeats)
        print(f"{name:42}", *(f"{what} {rate:5.1%} " for what, rate in rates.items()), flush=True)
