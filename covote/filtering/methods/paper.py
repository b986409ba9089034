"""SSL-HF as Wang and Vasconcelos 2023 give it: an agreed proposal becomes a label."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from covote.filtering.methods.dataset import UNKNOWN, Dataset, Floats, Queue, Rows
from covote.study.settings.filter import FilterSettings
from covote.study.tasks.filtering import AGREE


def accepted(answers: pd.DataFrame) -> pd.DataFrame:
    """The round, picture and proposal of each question that most of its workers agreed to."""
    asked = answers[~answers["filler"] & (answers["gold"] == "")]
    share = (asked["answer"] == AGREE).groupby(
        [asked["round"], asked["picture"], asked["proposal"]]
    )
    return pd.DataFrame({"share": share.mean()}).reset_index().query("share > 0.5")


def labels(dataset: Dataset, answers: pd.DataFrame, settings: FilterSettings) -> Rows:
    """The experts' and the accepted ones. With `return_agreed`, one holds for a round only."""
    agreed = accepted(answers)
    if settings.return_agreed:
        agreed = agreed[agreed["round"] == answers["round"].max()]
    agreed = agreed.drop_duplicates("picture", keep="last")
    given = dataset.labels.copy()
    given[agreed["picture"].to_numpy()] = agreed["proposal"].to_numpy()
    return np.where(dataset.labels == UNKNOWN, given, dataset.labels)


def queue(
    dataset: Dataset,
    given: Rows,
    logits: Floats,
    settings: FilterSettings,
    rng: np.random.Generator,
) -> Queue:
    """Those above the threshold, in a random order: the paper found the least certain worse."""
    class_posterior = softmax(logits / settings.temperature, axis=1)
    pool = rng.permutation(dataset.pool)
    waiting = (given[pool] == UNKNOWN) | settings.return_agreed
    wanted = waiting & (class_posterior[pool].max(axis=1) > settings.threshold)
    return Queue(pool[np.lexsort((~waiting, ~wanted))], class_posterior, int(wanted.sum()))
