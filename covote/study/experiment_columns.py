"""The columns of `votes.csv` that say how each vote was given: its group, advice and viewing."""

import pandas as pd

from covote.study.settings.procedure import NO_GROUP, Experiment

# In every study. The first two are blank where the class is not known.
COMMON_COLUMNS = ["truth", "correct", "size_px", "device"]
EXPERIMENT_COLUMNS = [
    *("group", "viewing", "advice_when", "advisor", "advice", "advice_probability"),
    *("probability_shown", "final_label", "final_confidence", "final_ms"),
    *("exposure_ms", "exposure_frames", "frame_ms"),
]
_WHOLE_NUMBERS = ("correct", "size_px", "probability_shown", "final_ms", "exposure_frames")


def experiment_columns(
    votes: pd.DataFrame, experiment: Experiment, advice: pd.DataFrame, gold: dict[str, str]
) -> pd.DataFrame:
    """`votes` has the stored columns, with `item` and `group`, and no label for a timeout."""
    truth = votes["item"].map(gold).astype(object)
    graded = truth.notna() & votes["label"].notna()
    table = votes.assign(truth=truth, correct=(votes["label"] == truth).where(graded))
    columns = COMMON_COLUMNS
    if not experiment.is_plain:
        columns = COMMON_COLUMNS + EXPERIMENT_COLUMNS
        table = table.assign(group=table["group"].astype(object).fillna(NO_GROUP))
        table = table.join(_by_group(experiment), on="group")
        given = advice.rename(columns={"label": "advice", "probability": "advice_probability"})
        keys = ["advisor", "item_id"]
        found = table[keys].merge(given.astype(table[keys].dtypes), how="left", on=keys)
        table = table.join(found.drop(columns=keys).set_axis(table.index))
    whole = {name: "Int64" for name in _WHOLE_NUMBERS if name in columns}
    numbers = {name: pd.to_numeric(table[name], errors="coerce").round() for name in whole}
    return table.assign(**numbers)[columns].astype(whole)


def _by_group(experiment: Experiment) -> pd.DataFrame:
    rows = {
        name: {
            "viewing": one.viewing,
            "advice_when": one.advice,
            "advisor": one.advisor,
            "probability_shown": int(one.advice_probability) if one.advice else None,
        }
        for name, one in experiment.procedures.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index", dtype=object)
