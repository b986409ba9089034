"""Says in plain words whether a person with a model beats two people and two models."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from covote.aggregation.complementarity.design import MODELS, PEOPLE, DataSet
from covote.aggregation.complementarity.results import Results
from covote.aggregation.pair.variant import Variant
from covote.core.errors import counted

RIVALS = {PEOPLE: "two people", MODELS: "two models"}
ABSENT = {PEOPLE: "too few items have a second vote", MODELS: "no two models could be paired"}
MAX_WARNINGS = 8


@dataclass(frozen=True)
class Conclusion:
    level: str
    headline: str
    details: list[str]


def outcome(comparison: Any) -> str:
    """Read the interval in a row of `Results.comparisons`."""
    return "better" if comparison.low > 0 else "worse" if comparison.high < 0 else "unclear"


def verdicts(results: Results) -> list[Conclusion]:
    """Judge each level under the main variant, over all its models and conditions."""
    table, main = results.comparisons, results.plan.variants[0]
    table = table[
        (table["variant"] == main.number) & (table["model"] == "") & table["condition"].eq("")
    ]
    return [
        _verdict(
            level,
            {str(row.rival): row for row in table[table["level"] == level].itertuples()},
            main,
        )
        for level in results.design.levels
    ]


def answer(rows: Iterable[Any]) -> str:
    """Judge the hybrid by its comparisons with the like pairs."""
    outcomes = list(map(outcome, rows))
    return "No" if "worse" in outcomes else "Yes" if outcomes == ["better"] * 2 else "Undecided"


def doubts(results: Results) -> list[str]:
    """Return the reasons to doubt the results, as sentences that name the pairs."""
    warned = [
        f"{_listed(pairs)}: {warning}"
        for warning, pairs in islice(results.warned().items(), MAX_WARNINGS)
    ]
    if more := len(results.warned()) - len(warned):
        warned.append(f"Not shown: {counted(more, 'other warning')}, which fits.csv lists.")
    return [*results.plan.doubts, *warned]


def _listed(pairs: list[DataSet]) -> str:
    more = f", and {counted(len(pairs) - 2, 'other pair')}" if len(pairs) > 2 else ""
    return f"For {'; '.join(map(str, pairs[:2]))}{more}"


def _verdict(level: str, rows: dict[str, Any], variant: Variant) -> Conclusion:
    found = {RIVALS[rival]: outcome(row) for rival, row in rows.items()}
    clauses = []
    for result, phrase, joint in (
        ("better", "beats", " and "),
        ("worse", "loses to", " and "),
        ("unclear", "is not clearly better or worse than", " or "),
    ):
        if names := [name for name in found if found[name] == result]:
            clauses.append(f"{phrase} {joint.join(names)}")
    decided = answer(rows.values())
    if decided == "Undecided" and len(rows) == 1:
        (absent,) = RIVALS.keys() - rows.keys()
        clauses.append(f"could not be compared with {RIVALS[absent]}")
    joint = ", but " if "better" in found.values() else ", and "
    claim = joint.join(clauses) or "has no pair to be compared with"
    details = [
        _detail(rows[rival], name)
        if rival in rows
        else f"There is no comparison with {name}, because {ABSENT[rival]}."
        for rival, name in RIVALS.items()
    ]
    if PEOPLE in rows and not (variant.confidence or variant.per_class):
        details.append(
            "Without confidence ratings, nothing settles a disagreement between two people, so "
            "they do no better than one."
        )
    return Conclusion(level, f"{decided}: a person with a model {claim}.", details)


def _detail(row: Any, rival: str) -> str:
    return (
        f"Against {rival}: {row.hybrid_accuracy:.1%} right to their {row.rival_accuracy:.1%}, a "
        f"difference of {100 * row.lead:+.1f} points (95% interval {100 * row.low:+.1f} to "
        f"{100 * row.high:+.1f})."
    )
