"""ImageNet-16H's own files (Steyvers et al. 2022), where an item is an image at a noise level."""

from collections.abc import Mapping

import pandas as pd

from covote.aggregation.reading.table import Table
from covote.core.tables import column_key

KEY = ("image_name", "noise_level")
NOT_CLASSES = ("noise_type", "category", "model_name", "model_pred", "correct")
COLUMNS = (*KEY, *NOT_CLASSES, "participant_classification", "image_category")


def is_imagenet16h(table: Table) -> bool:
    present = {column_key(str(name)) for name in (*table.cells, *table.named)}
    return present >= set(map(column_key, KEY)) and "item" not in present


def own_votes(table: Table) -> Table:
    table = table.respelled(COLUMNS)
    if "participant_classification" in table.cells and "label" not in table.named:
        label = "participant_classification"
    else:
        label = table.require("label")
    columns = {"worker": table.require("worker"), "label": label}
    for role in ("confidence", "counted"):
        if column := table.find(role):
            columns[role] = column
    votes = _with_items(table, columns)
    if "image_category" in table.cells:
        votes.notes.append(
            f"{table.source}: image_category is used only if the file is also given as gold."
        )
    return votes


def own_scores(table: Table) -> Table:
    table = table.respelled(COLUMNS)
    classes = [name for name in table.cells.columns if name not in (*KEY, *NOT_CLASSES)]
    model = table.find("model")
    kept = table.cells[[name for name in classes if name != model]]
    return _with_items(table, {"model": model} if model else {}, kept)


def own_gold(table: Table) -> Table:
    table = table.respelled(COLUMNS)
    own = "image_category" in table.cells and "truth" not in table.named
    return _with_items(table, {"label": "image_category" if own else table.require("truth")})


def _with_items(
    table: Table, columns: Mapping[str, str], rest: pd.DataFrame | None = None
) -> Table:
    image, level = (table.cells[name].astype("string").str.strip().fillna("") for name in KEY)
    image = image.str.replace(r"(?i)\.(png|jpe?g)$", "", regex=True)
    level = level.str.removesuffix(".0")
    item = (image + "_" + level).mask((image == "") | (level == ""), "")
    roles = {role: table.cells[column] for role, column in columns.items()}
    cells = pd.DataFrame({"item": item, "image": image, "condition": level, **roles})
    read = "".join(f", {column} as {role}" for role, column in columns.items())
    how = f"read image_name with noise_level as item{read}"
    return table.recast(pd.concat([cells, rest], axis=1), how)
