"""Finds Chromium for the browser tests. Run as a module, it installs one where there is none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

# The headless shell, which is Playwright's own choice too, does a test's work in half the time.
NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "chrome")


def system_chromium():
    """The browser named by COVOTE_CHROMIUM or on PATH; None leaves the choice to Playwright."""
    return os.environ.get("COVOTE_CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)


def install():
    with sync_playwright() as playwright:
        if system_chromium() or Path(playwright.chromium.executable_path).exists():
            return
    if shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(["apt-get", "install", "-y", "-qq", NAMES[0]], check=False)
    if not system_chromium():
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)


if __name__ == "__main__":
    install()
