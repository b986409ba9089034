"""The labels of the latest refit, kept so that the dashboard needs no model of its own."""

from pathlib import Path

import pandas as pd

from covote.core.files import whole_file
from covote.study.folder import JOBS, Study

# `label` is blank where nothing is known. `told` says whether the fit had the item's gold.
COLUMNS = {"item": str, "label": str, "probability": float, "told": bool}


def write_predictions(study: Study, test_run: bool, table: pd.DataFrame) -> None:
    with whole_file(_path(study, test_run)) as draft:
        table[list(COLUMNS)].to_parquet(draft, index=False)


def read_predictions(study: Study, test_run: bool) -> pd.DataFrame:
    """Indexed by item. It is empty before the first refit, and lacks pictures added since."""
    try:
        table = pd.read_parquet(_path(study, test_run))
    except (OSError, ValueError):  # the next refit writes it again
        table = pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)
    return table.set_index("item")


def _path(study: Study, test_run: bool) -> Path:
    return study.folder / JOBS / f"predictions-{'test' if test_run else 'real'}.parquet"
