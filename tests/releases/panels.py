"""What a panel must say alike before it is saved and after any later release has loaded it."""

from itertools import combinations

import pandas as pd

SOURCES = ("votes", "scores", "embeddings")


def outputs(panel, new):
    """Its probabilities for the items in the folder `new`, from each choice of their tables."""
    tables = {name: pd.read_csv(new / f"{name}.csv") for name in SOURCES}
    predictions = [
        panel.predict_proba(**{name: tables[name] for name in given}).assign(given=" ".join(given))
        for size in (1, 2, 3)
        for given in combinations(SOURCES, size)
    ]
    said = {"predictions": pd.concat(predictions), "errors": panel.errors_, "models": panel.models_}
    return {name: table.reset_index() for name, table in said.items()}
