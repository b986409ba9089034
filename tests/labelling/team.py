"""`covote label` in a process of its own, and simulated members who answer by their links."""

import io
import re
import signal
import subprocess
import sys

import httpx
import numpy as np
from PIL import Image

from tests.filtering.simulated import TINTS, tinted

CLASSES = ["red", "green", "blue"]


def flat(folder, each, seed=0, classes=CLASSES):
    """Tinted pictures in one folder. A file's name begins with its class."""
    for file in list(tinted(folder, each, seed, classes).glob("*/*.png")):
        file.rename(folder / file.name)
    return folder


def tint_of(picture):
    """What a careful person would answer. Grey is of no class."""
    means = np.asarray(Image.open(io.BytesIO(picture)).convert("RGB")).mean(axis=(0, 1))
    return list(TINTS)[means.argmax()] if np.ptp(means) > 20 else "none of these"


def answer_by_link(link, count, say=None):
    """By default they go round the classes, whatever they see."""
    address, key = link.split("/#key=")
    headers = {"Authorization": f"Bearer {key}"}
    with httpx.Client(base_url=f"{address}/api", headers=headers, trust_env=False) as client:
        first = client.post("resume").raise_for_status().json()["answered"]
        classes = client.get("team").json()["classes"]
        for trial in range(first, first + count):
            picture = client.get(f"trials/{trial}").raise_for_status().content
            label = say(picture) if say else classes[trial % len(classes)]
            answer = {"trial": trial, "label": label, "choice_ms": 1500, "rating_ms": 1500}
            client.post("answers", json={"answers": [answer]}).raise_for_status()


def reach_picture(page, link):
    """A first sitting begins with the instructions."""
    page.goto(link)
    page.locator("#instructions:visible, #trial:visible").wait_for()
    if page.locator("#instructions").is_visible():
        page.click("#instructions button.primary")
    page.locator("#classes button:enabled").first.wait_for()


class Labelling:
    """It is entered once the pictures are taken in and embedded, and left by Ctrl-C."""

    def __init__(self, arguments):
        self._command = [sys.executable, "-u", "-m", "covote", "label", *map(str, arguments)]
        self.said = ""

    def __enter__(self):
        self.start()
        self.wait_for("embedded|No network")
        return self

    def start(self):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self._process = subprocess.Popen(self._command, text=True, **pipes)
        self.pid = self._process.pid
        self.wait_for("Ctrl-C")
        self.links = dict(re.findall(r"(?m)^  (\S+) +(http\S+#key=\S+)", self.said))
        self.dashboard = re.search(r"http\S+/dashboard/\S+", self.said)[0]

    def wait_for(self, pattern):
        while not re.search(pattern, self.said):
            line = self._process.stdout.readline()
            assert line, self.said
            self.said += line

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        try:
            self.said += self._process.communicate(timeout=60)[0]
        finally:
            self._process.kill()
        assert self._process.returncode == 0, self.said
        assert "Traceback" not in self.said, self.said
