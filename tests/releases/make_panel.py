"""Stores a panel of a simulated crowd: `python -m tests.releases.make_panel FOLDER`."""

import sys
from pathlib import Path

import pandas as pd

from covote.aggregation import Panel
from tests.aggregation.crowd import simulate
from tests.releases.panels import outputs

FITTED, NEW = 300, 12

crowd = simulate(FITTED + NEW, classes=3, workers=8, guessers=1)
rival = crowd.scores.assign(model="weak net")
rival[["c0", "c1", "c2"]] = (
    0.3 * rival[["c0", "c1", "c2"]]
    + 0.7 * simulate(FITTED + NEW, classes=3, seed=1).scores[["c0", "c1", "c2"]]
)
tables = {
    "votes": crowd.votes,
    "scores": pd.concat([crowd.scores, rival]),
    "embeddings": crowd.embeddings(columns=6).round(4),
}
(target := Path(sys.argv[1])).mkdir()
for folder in ("new", "expected"):
    (target / folder).mkdir()
for name, table in tables.items():
    is_new = table["item"].isin(crowd.truth.index[FITTED:])
    table[is_new].to_csv(target / "new" / f"{name}.csv", index=False)
    tables[name] = table[~is_new]
panel = Panel().fit(**tables, gold=crowd.gold(60))
panel.save(target / "panel.npz", simulated=True)
for name, table in outputs(panel, target / "new").items():
    table.to_csv(target / "expected" / f"{name}.csv", index=False)
