"""How closely a timed picture keeps to its exposure, by Chromium's own frame times.

python -m benchmarks.exposure STUDY [--exposure-ms 200] [--trials 100]

It takes part in a throwaway copy of the study.
"""

import argparse
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.scratch import scratch_study
from covote.study.export import collect
from covote.study.folder import open_study
from covote.webapp.server import Server
from tests.studies import set_options


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--exposure-ms", type=int, default=200)
    parser.add_argument("--trials", type=int, default=100)
    asked = parser.parse_args()
    with scratch_study(asked.study) as copy, sync_playwright() as playwright:
        set_options(copy.folder, "trial", exposure_ms=asked.exposure_ms)
        with open_study(copy.folder) as study, Server(study).in_background() as url:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(url)
            page.click("#consent [value=agree]")
            page.click("#instructions button")
            for _ in range(min(asked.trials, study.settings.design.trials)):
                page.wait_for_selector("#classes:enabled")
                page.keyboard.press("ArrowRight")
                with page.expect_response("**/api/answers"):
                    page.keyboard.press("3")
            votes = collect(study, test_runs=False).votes
    error = (votes["exposure_ms"] - asked.exposure_ms).abs()
    frames = error / votes["frame_ms"]
    print(
        f"{len(votes)} trials at {votes['frame_ms'].median():.1f} ms a frame: "
        f"{(frames < 0.5).mean():.0%} exact, {(frames < 1.01).mean():.0%} within a frame, "
        f"largest error {error.max():.0f} ms"
    )


if __name__ == "__main__":
    main()
