"""`covote serve` in a process of its own, and rehearsals during which it is killed."""

import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest.mock import patch

import httpx
import psutil
from sqlalchemy import select

from covote.rehearsal.client import StudyClient
from covote.rehearsal.run import Rehearsal
from covote.rehearsal.truth import items_with_truth
from covote.study.database.schema import participants, trials
from tests.postgres import free_port
from tests.studies import assert_balanced


class ServerProcess:
    def __init__(self, folder, *options, program=("-m", "covote", "serve")):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._command = [sys.executable, *program, str(folder), "--port", str(port), *options]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """Return the seconds until it answered."""
        began = time.monotonic()
        self.process = psutil.Popen(self._command, stdout=subprocess.DEVNULL)
        with httpx.Client(trust_env=False, timeout=120) as client:
            while self.process.poll() is None:
                with suppress(httpx.TransportError):
                    client.get(f"{self.url}/healthz").raise_for_status()
                    return time.monotonic() - began
                time.sleep(0.05)
        raise AssertionError("The server ended at its start.")

    def family(self):
        return [self.process, *self.process.children(recursive=True)]

    def kill(self):
        for process in self.family():
            process.kill()
        self.process.wait()


def rehearse_through_kills(study, server, finishers, kills, seed=0):
    """Check every acknowledged answer. Return their number and the seconds of each restart."""
    acknowledged, post, restarts = {}, StudyClient.post, []

    def noting_post(client, path, token="", **body):
        reply = post(client, path, token, **body)
        for one in body.get("answers", ()):
            acknowledged[token, one["trial"]] = one["label"], one["confidence"], one["rating_ms"]
        return reply

    rehearsal = Rehearsal(study, items_with_truth(study, None, seed), 0.3, seed)
    answers = finishers * study.settings.design.trials
    with patch.object(StudyClient, "post", noting_post), ThreadPoolExecutor(1) as pool:
        run = pool.submit(rehearsal.run, server.url, finishers)
        for number in range(kills):
            due = (number + random.Random(seed + number).random()) * answers * 0.8 / kills
            while len(acknowledged) <= due and not run.done():
                time.sleep(0.002)
            assert not run.done(), run.result()
            server.kill()
            restarts.append(server.start())
        run.result()
    columns = participants.c.token, *trials.c["position", "label", "confidence", "rating_ms"]
    with study.database.read() as connection:
        query = select(*columns).join(trials).where(trials.c.label.is_not(None))
        stored = [(tuple(row[:2]), tuple(row[2:])) for row in connection.execute(query)]
    assert sorted(stored) == sorted(acknowledged.items())
    assert_balanced(study, test_runs=True)
    return len(acknowledged), restarts
