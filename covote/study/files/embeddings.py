"""The embeddings of a study's items, in its folder."""

from pathlib import Path

# `item`, and a column for each feature. It may hold only some of the items.
EMBEDDINGS = Path("embeddings", "embeddings.parquet")


def embeddings_file(folder: Path) -> Path | None:
    return path if (path := folder / EMBEDDINGS).is_file() else None
