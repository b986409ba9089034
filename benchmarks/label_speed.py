"""How long `covote label` keeps people waiting, in Chromium.

    python -m benchmarks.label_speed start FOLDER   # until the first picture is on the screen
    python -m benchmarks.label_speed refit STUDY    # from an answer to the priorities that heed it
    python -m benchmarks.label_speed review 50000   # the review of so many simulated pictures

STUDY is a team's, with embeddings. It is left unchanged.
"""

import argparse
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import Page, sync_playwright
from sqlalchemy import select

from covote.core.tables import write_table
from covote.operations.review import set_labels
from covote.study.allocation.adaptive_state import read_adaptive_state
from covote.study.database.schema import participants, trials
from covote.study.files import manifest
from covote.study.files.predictions import write_predictions
from covote.study.folder import Study, open_study
from covote.study.participants.members import member_keys
from covote.study.setup.create import Recipe, create_study
from covote.study.team import take_in_items
from covote.webapp.dashboard.passwords import entry_key
from covote.webapp.server import Server
from tests.chromium import system_chromium
from tests.labelling.team import Labelling, answer_by_link, reach_picture
from tests.studies import picture

QUIETLY = ["--port", "0", "--no-browser"]


@contextmanager
def browser_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=system_chromium()).new_page()


def start(pictures: Path, scratch: Path) -> None:
    run = Labelling([pictures, "--classes", "a,b,c", "--study", scratch / "study", *QUIETLY])
    with browser_page() as page:
        began = time.monotonic()
        run.start()
        try:
            reach_picture(page, run.links["me"])
            waited, used = time.monotonic() - began, sum(psutil.Process(run.pid).cpu_times()[:2])
            print(f"The first picture came after {waited:.1f} s, and {used:.1f} s of CPU time.")
        finally:
            run.stop()


def refit(source: Path, scratch: Path) -> None:
    folder, waits = shutil.copytree(source, scratch / "study"), []
    with Labelling([folder, *QUIETLY]) as run, open_study(folder) as study:
        for _ in range(21):
            answer_by_link(next(iter(run.links.values())), 1)
            began = time.monotonic()
            while _unheard(study):
                time.sleep(0.02)
            waits.append(time.monotonic() - began)
    print(f"Priorities followed in {median(waits[1:]):.1f} s, and at most {max(waits[1:]):.1f} s.")


def _unheard(study: Study) -> int:
    with study.database.read() as connection:
        given = connection.scalars(select(participants.c.answered).filter_by(test_run=False))
        return int(sum(given)) - read_adaptive_state(connection, False).answers


def review(count: int, scratch: Path) -> None:
    with _large_study(count, scratch) as study, Server(study).in_background() as url:
        addresses = [f"review?view={view}" for view in ("doubt", "disagreement", "label")]
        with browser_page() as page:
            page.goto(f"{url}/dashboard/login?key={entry_key(study)}")
            for address in [*addresses, "review?page=900"]:
                times = []
                for _ in range(3):
                    began, used = time.monotonic(), time.process_time()
                    page.goto(f"{url}/dashboard/{address}", wait_until="commit")
                    sent = time.process_time() - used
                    page.wait_for_load_state()
                    times.append((time.monotonic() - began, sent, time.process_time() - used))
                wall, alone, whole = np.median(times, axis=0)
                print(
                    f"{address}: {wall:.2f} s with its pictures. The server's CPU time was "
                    f"{alone:.2f} s for the page, and {whole:.2f} s in all."
                )


@contextmanager
def _large_study(count: int, scratch: Path) -> Iterator[Study]:
    """With 20 classes, an answer for every second picture, and 1,000 corrections."""
    (photos := scratch / "photos").mkdir()
    picture(0, (1024, 768)).save(photos / "0.jpg")
    classes, rng = [f"class {number}" for number in range(20)], np.random.default_rng(0)
    create_study(
        folder := scratch / "study", Recipe(unlabelled=photos, classes=classes, team=["a"])
    )
    names, first = [str(number) for number in range(count)], manifest.read_items(folder)
    listed = first.iloc[[0] * count].assign(item=names, image=names)
    write_table(listed, folder / manifest.ITEMS)
    with open_study(folder) as study:
        take_in_items(study)
        member_keys(study)
        labels = rng.choice(classes, count)
        table = {"item": names, "label": labels, "probability": rng.random(count), "told": False}
        write_predictions(study, False, pd.DataFrame(table))
        set_labels(study, dict(zip(names[:1000], map(str, labels), strict=False)))
        answers = [
            {"participant_id": 1, "position": at, "item_id": 2 * at, "label": str(label)}
            for at, label in enumerate(rng.choice(classes, count // 2))
        ]
        with study.database.write() as connection:
            connection.execute(trials.insert(), answers)
            connection.execute(participants.update().values(stage="working", answered=len(answers)))
        yield study


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["start", "refit", "review"])
    parser.add_argument("subject")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if options.what == "review":
            review(int(options.subject), Path(scratch))
        else:
            {"start": start, "refit": refit}[options.what](Path(options.subject), Path(scratch))


if __name__ == "__main__":
    main()
