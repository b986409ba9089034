"""The embeddings of a study's items, in its folder."""

from pathlib import Path

import pandas as pd

# `item`, and a column for each feature. It may hold only some of the items.
EMBEDDINGS = Path("embeddings", "embeddings.parquet")
NETWORK = "network"


def embeddings_file(folder: Path) -> Path | None:
    return path if (path := folder / EMBEDDINGS).is_file() else None


def embedded_items(folder: Path) -> "pd.Series[str]":
    """Its `attrs` name the `NETWORK`, if Covote wrote the file. A faulty one has no items."""
    try:
        return pd.read_parquet(folder / EMBEDDINGS, columns=["item"])["item"]
    except (OSError, ValueError):
        return pd.Series([], dtype=str)
