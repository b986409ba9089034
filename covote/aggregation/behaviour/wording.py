"""The report's sentences. Each is made from rows of a table, and claims what their intervals do."""

from collections.abc import Mapping
from math import isnan
from typing import Any

import pandas as pd

from covote.aggregation.behaviour.consistency import MIXED, MODELS
from covote.aggregation.behaviour.experiment import EVERYONE, OVERALL
from covote.aggregation.behaviour.reliance import ANY, GAP, RIGHT, WRONG
from covote.aggregation.behaviour.sources import ADVISED, COMBINED, MODEL, PEOPLE
from covote.aggregation.outputs import DECIMALS
from covote.core.errors import counted

Row = Mapping[Any, Any]  # It has `estimate`, `low` and `high`.

# By unit: the factor, the decimals, and what follows the number.
_FORMS = {"share": (100, 1, "%"), "points": (100, 1, ""), "number": (1, 2, ""), "ratio": (1, 2, "")}
# By measure: its unit, that of a difference, and the words for more and less of it.
MEASURES = {
    "accuracy": ("share", "points", "more accurate", "less accurate"),
    "final_accuracy": ("share", "points", "more accurate", "less accurate"),
    "unanswered": (
        "share",
        "points",
        "more often without an answer",
        "less often without an answer",
    ),
    "confidence": ("number", "number", "more confident", "less confident"),
    "final_confidence": (
        "number",
        "number",
        "more confident in its final answers",
        "less confident in its final answers",
    ),
    "time": ("number", "ratio", "slower", "faster"),
}


def rows_of(table: pd.DataFrame, **wanted: str) -> list[Row]:
    for column, value in wanted.items():
        table = table[table[column] == value]
    return list(table.to_dict("records"))


def direction(row: Row, neutral: float = 0) -> int:
    """1 or -1 if the interval lies wholly above or below `neutral`, and otherwise 0."""
    low, high = (round(row[end], DECIMALS) for end in ("low", "high"))
    return int(low > neutral) - int(high < neutral)


def number(value: float, unit: str, signed: bool = False) -> str:
    factor, decimals, mark = _FORMS[unit]
    shown, neutral = value * factor, int(unit == "ratio")
    # An end of an interval that clears zero must not be rounded onto it.
    while round(shown, decimals) == neutral != round(value, DECIMALS):
        decimals += 1
    sign = "+" if signed and shown > 0 else ""
    return f"{sign}{round(shown, decimals) + 0.0:,.{decimals}f}{mark}".replace("-", "−")


def interval(row: Row, unit: str) -> str:
    if isnan(row["low"]):
        return "too few people or pictures for an interval"
    return " to ".join(number(row[end], unit, unit == "points") for end in ("low", "high"))


def figure(row: Row, unit: str) -> str:
    """As in "+3.1 points (+0.4 to +5.8)"."""
    after = {"points": " points", "ratio": " times as long"}.get(unit, "")
    return f"{number(row['estimate'], unit, unit == 'points')}{after} ({interval(row, unit)})"


def _within(group: str, sentence: str) -> str:
    if group in (EVERYONE, ""):
        return _capital(sentence)
    return f"In the group “{group}”, {sentence}"


def _capital(sentence: str) -> str:
    """A model's name keeps its letters' case."""
    is_ours = sentence.startswith(("the ", "people ", "advised people ", "two people "))
    return sentence[0].upper() + sentence[1:] if is_ours else sentence


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def source_sentences(sources: list[Row], comparisons: list[Row]) -> list[str]:
    """For one group and one model. The first sentence is the main finding."""
    group, model = sources[0]["group"], sources[0]["model"]
    names = {
        PEOPLE: "people alone",
        MODEL: f"{model} alone",
        ADVISED: f"people advised by {model}",
        COMBINED: f"the Bayesian combination of one person and {model}",
    }
    short = names | {ADVISED: "advised people", COMBINED: "the combination"}
    accuracy = {row["source"]: row["estimate"] for row in sources}
    # With no advice, that is whether the combination beats the better of its parts.
    comparisons = sorted(
        comparisons,
        key=lambda row: (
            0
            if row["source"] == ADVISED
            else 2 - accuracy[row["baseline"]] + (row["source"] == MODEL)
        ),
    )
    sentences: list[str] = []
    for row in comparisons:
        if not sentences:
            said = _compared(row, names[row["source"]], names[row["baseline"]])
            sentences.append(_within(group, said))
        else:
            said = _compared(row, short[row["source"]], short[row["baseline"]])
            sentences.append(_capital(said))
    rates = [f"{figure(row, 'share')} for {short[row['source']]}" for row in sources]
    return [sentences[0], f"Accuracy was {_listed(rates)}.", *sentences[1:]]


def _compared(row: Row, source: str, baseline: str) -> str:
    verb = "were" if row["source"] in (PEOPLE, ADVISED) else "was"
    claim = {
        1: f"{source} {verb} more accurate than {baseline}",
        -1: f"{source} {verb} less accurate than {baseline}",
        0: f"the data do not show whether {source} {verb} more or less accurate than {baseline}",
    }[direction(row)]
    return f"{claim}: {figure(row, 'points')}."


def performance_sentences(performance: pd.DataFrame) -> list[str]:
    sentences = []
    for row in rows_of(performance, condition=OVERALL, measure="accuracy"):
        own = performance[performance["group"] == row["group"]]
        final = rows_of(own, condition=OVERALL, measure="final_accuracy")
        said = (
            f"{counted(row['people'], 'person', 'people')} answered {figure(row, 'share')} of "
            f"{counted(row['trials'], 'trial')} correctly"
        )
        said += f" at first, and {figure(final[0], 'share')} after the advice." if final else "."
        levels = [one for one in rows_of(own, measure="accuracy") if one["condition"] != OVERALL]
        if len({one["estimate"] for one in levels}) > 1:
            ends = (pick(levels, key=lambda one: one["estimate"]) for pick in (min, max))
            low, high = (
                f"{number(end['estimate'], 'share')} in “{end['condition']}”" for end in ends
            )
            said += (
                f" Across conditions, {'the first figure' if final else 'that'} ranged from "
                f"{low} to {high}."
            )
        sentences.append(_within(row["group"], said))
    return sentences


def difference_sentence(row: Row, has_final: bool) -> str:
    """`has_final` says whether either group answered twice."""
    _, unit, more, less = MEASURES[row["measure"]]
    ours, theirs = f"“{row['group']}”", f"“{row['baseline']}”"
    stage = {"accuracy": " in its first answers", "final_accuracy": " in its final answers"}
    when = stage.get(row["measure"], "") if has_final else ""
    claim = {
        1: f"{ours} was {more} than {theirs}{when}",
        -1: f"{ours} was {less} than {theirs}{when}",
        0: f"The data do not show whether {ours} was {more} or {less} than {theirs}{when}",
    }[direction(row, int(unit == "ratio"))]
    return f"{claim}: {figure(row, unit)}."


def difference_sentences(differences: pd.DataFrame) -> list[str]:
    """Against the first group: accuracy always, and other measures where they differ."""
    rows = rows_of(differences, condition=OVERALL, baseline=differences["baseline"].iloc[0])
    twice = {(row["group"], row["baseline"]) for row in rows if row["measure"] == "final_accuracy"}
    return [
        difference_sentence(row, (row["group"], row["baseline"]) in twice)
        for row in rows
        if "accuracy" in row["measure"] or direction(row, int(row["measure"] == "time"))
    ]


def reliance_sentences(reliance: pd.DataFrame, group: str) -> list[str]:
    found = {(row["measure"], row["advice"]): row for row in rows_of(reliance, group=group, by="")}

    def by_advice(measure: str, preposition: str) -> str:
        parts = [
            f"{preposition} {kind} advice in {figure(found[measure, kind], 'share')}"
            for kind in (RIGHT, WRONG)
            if (measure, kind) in found
        ]
        return _listed(parts)

    sentences = []
    if row := found.get(("switched", ANY)):
        said = (
            f"people switched to the advice in {figure(row, 'share')} of the "
            f"{counted(row['trials'], 'trial')} where their first answer differed from it."
        )
        sentences += [_within(group, said), f"They switched {by_advice('switched', 'to')}."]
    if row := found.get(("switched", GAP)):
        claim = {
            1: "They took right advice more often than wrong advice",
            -1: "They took right advice less often than wrong advice",
            0: "The data do not show whether they took right or wrong advice more often",
        }[direction(row)]
        sentences.append(f"{claim}: {figure(row, 'points')}.")
    if row := found.get(("agreed", ANY)):
        said = (
            f"people saw the advice first, and agreed with it in {figure(row, 'share')} of "
            f"{counted(row['trials'], 'trial')}."
        )
        sentences += [_within(group, said), f"They agreed {by_advice('agreed', 'with')}."]
    if row := found.get(("taken", ANY)):
        claim = {
            1: "They differed from the model less often than people without advice did",
            -1: "They differed from the model more often than people without advice did",
            0: "The data do not show whether the advice changed how often people differ from it",
        }[direction(row)]
        sentences.append(f"{claim}: it removed {figure(row, 'share')} of the disagreements.")
    return sentences


def observers(row: Row) -> str:
    if row["kind"] == MODELS:
        return f"{row['model']} and {row['other_model']}"
    return f"people and {row['model']}" if row["kind"] == MIXED else "two people"


def consistency_sentence(row: Row, by_condition: list[Row]) -> str:
    """`by_condition` holds the rows of the same observers within conditions."""
    who = observers(row)
    claim = {
        1: f"{who} were right and wrong together more often than by chance",
        -1: f"{who} were right and wrong together less often than by chance",
        0: f"the data do not show whether {who} were right and wrong together more or less often "
        "than by chance",
    }[direction(row)]
    said = f"{claim}: κ is {figure(row, 'number')}"
    if by_condition:
        within = sum(one["estimate"] for one in by_condition) / len(by_condition)
        said += (
            f" over all conditions, and {number(within, 'number')} on average within a condition"
        )
    return _within(row["group"], f"{said}.")


def consistency_sentences(consistency: pd.DataFrame) -> list[str]:
    sentences = []
    for row in rows_of(consistency, condition=OVERALL):
        keys = {key: row[key] for key in ("kind", "group", "model", "other_model")}
        within = [one for one in rows_of(consistency, **keys) if one["condition"] != OVERALL]
        sentences.append(consistency_sentence(row, within))
    return sentences
