"""An experiment's trials: the votes, with what each person was shown and did next."""

from dataclasses import dataclass

import pandas as pd

BEFORE, AFTER = "before", "after"  # When the advice came, beside the first answer.


@dataclass(frozen=True, eq=False)
class Trials:
    """Items and classes are coded as in the evidence. An answer that names no class is NONE.

    The columns of `rows` are `item`, `worker` and `label`; the texts `person`, `group`, `viewing`,
    `when` and `advisor`; the classes `advice` and `final`; and `confidence`, `final_confidence`,
    `time` and `advice_probability`, which may be NaN. `final` is the second answer, where
    `answered_twice`.
    """

    rows: pd.DataFrame
    time_unit: str
    confidence_words: dict[float, str]  # Empty where the ratings are numbers.
