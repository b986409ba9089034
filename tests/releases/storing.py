"""What the scripts beside this share: a backup of a study, and what it must always export."""

import sqlite3
from contextlib import closing

from covote.operations.backup import write_backup
from covote.payment.statement import write_statement
from covote.study.export import collect, export_tables, write_export
from covote.study.setup.create import Recipe
from tests.studies import TRIALS, photos, picture

NOWHERE = "/simulated"


def small_recipe(root, **options):
    """Six images at two levels, in tiny files."""
    listed = ["file,image,condition,label"]
    for number, path in enumerate(sorted(photos(root / "photos", 2).rglob("*.png"))):
        for level in (20, 60):
            picture([number, level], (16, 16)).save(root / f"{number}-{level}.png")
            listed.append(f"{number}-{level}.png,{path.stem},{level},{path.parent.name}")
    (stimuli := root / "stimuli.csv").write_text("\n".join(listed))
    practice = photos(root / "practice", 2, seed=1)
    return Recipe(stimuli=stimuli, practice=practice, trials=TRIALS, **options)


def store(study, target):
    """The paths that the study holds, all within its parent folder, are put under `NOWHERE`."""
    write_backup(study, target / "study")
    collected = collect(study, False)
    write_export(collected, target / "expected", export_tables(collected, None), {})
    if study.launch():
        write_statement(study, target / "expected" / "ledger.csv")

    root = study.folder.parent.resolve().as_posix()
    for table in target.rglob("*.csv"):
        table.write_bytes(table.read_bytes().replace(root.encode(), NOWHERE.encode()))
    with closing(sqlite3.connect(target / "study/study.db", isolation_level=None)) as database:
        database.execute("UPDATE facts SET value = replace(value, ?, ?)", (root, NOWHERE))
        database.execute("VACUUM")
    for file in [path for path in target.rglob("*") if path.is_file()]:
        assert root.encode() not in file.read_bytes(), file
        if file.name.startswith((".", "study.db-")):
            file.unlink()
