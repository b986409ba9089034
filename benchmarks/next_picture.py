"""How long a participant waits between rating one picture and seeing the next, in Chromium.

python benchmarks/next_picture.py STUDY

It takes part in a throwaway copy of the study, with the check switched off.
"""

import argparse
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from covote.study.folder import open_study
from covote.study.setup.create import copy_study
from covote.webapp.server import Server

# Input comes on again just after the paint, so that moment bounds the wait from above.
MEASURE = """async (trials) => {
  const classes = document.getElementById("classes");
  const ready = () => new Promise((resolve) => {
    const watcher = new MutationObserver(() => classes.disabled || resolve(watcher.disconnect()));
    watcher.observe(classes, { attributes: true });
  });
  const waits = [];
  while (waits.length < trials) {
    await new Promise((resolve) => setTimeout(resolve, 300));
    classes.querySelector("button").click();
    const [shown, ratedAt] = [ready(), performance.now()];
    document.querySelector("#confidence button").click();
    await shown;
    waits.push(performance.now() - ratedAt);
  }
  return waits;
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch, "study")
        with open_study(parser.parse_args().study) as original:
            plan, _ = copy_study(original, folder)
        settings = folder / "study.toml"
        settings.write_text(re.sub(r"(?m)^enabled = true", "enabled = false", settings.read_text()))
        with open_study(folder) as study, Server(study).in_background() as url:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(url)
            page.click("#consent [value=agree]")
            page.click("#instructions button")
            page.wait_for_selector("#classes button:enabled")
            waits = page.evaluate(MEASURE, min(100, plan.trials - 1))
    median, slow = np.percentile(waits, [50, 95])
    print(f"{len(waits)} pictures: median {median:.0f} ms, 95th percentile {slow:.0f} ms")


if __name__ == "__main__":
    main()
