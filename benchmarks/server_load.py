"""Many participants at once, each fetching a picture and answering every seven seconds.

    python -m benchmarks.server_load STUDY [--participants 1000] [--postgres] [--tricklers N]

The server is another process. Each participant has a connection of their own, which they keep
if the server lets them. They arrive over two minutes, and a researcher watches the dashboard.
A trickler sends a header or a body at a byte a second, and connects again when it is closed.
"""

import argparse
import asyncio
import random
import re
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import numpy as np

from benchmarks.scratch import scratch_study
from covote.webapp.dashboard.passwords import set_password
from tests.serving import ServerProcess
from tests.studies import PASSWORD, reply

PACE_SECONDS, ARRIVAL_SECONDS, PRELOAD = 7, 120, 4
OPENINGS = (
    b"GET / HTTP/1.1\r\nX-Slow: ",
    b"POST /api/enter HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000\r\n\r\n",
)


class Crowd:
    def __init__(self, url, labels, seconds):
        self.url, self.labels = url, labels
        self.ends = time.monotonic() + ARRIVAL_SECONDS + seconds
        self.waits, self.errors, self.looks = [], Counter(), []

    async def call(self, session, path, body=None):
        began = time.perf_counter()
        async with session.request("GET" if body is None else "POST", path, json=body) as response:
            content = await (response.read() if body is None else response.json())
        self.waits.append(time.perf_counter() - began)
        return content

    async def take_part(self, number):
        chance = random.Random(number)
        await asyncio.sleep(chance.uniform(0, ARRIVAL_SECONDS))
        connector = aiohttp.TCPConnector(keepalive_timeout=300)
        async with aiohttp.ClientSession(
            self.url, connector=connector, raise_for_status=True
        ) as me:
            try:
                token = (await self.call(me, "/api/enter", {"id": f"worker{number}"}))["token"]
                me.headers["Authorization"] = f"Bearer {token}"
                await self.call(me, "/api/consent", {"agreed": True})
                for trial in range(PRELOAD):
                    await self.call(me, f"/api/trials/{trial}")
                trial, due = 0, time.monotonic()
                while (due := due + PACE_SECONDS) < self.ends:
                    await asyncio.sleep(due - time.monotonic())
                    answer = reply(trial, chance.choice(self.labels))
                    await self.call(me, "/api/answers", {"answers": [answer]})
                    await self.call(me, f"/api/trials/{trial + PRELOAD}")
                    trial += 1
            except (aiohttp.ClientError, TimeoutError) as error:
                self.errors[type(error).__name__] += 1

    async def watch(self):
        jar = aiohttp.CookieJar(unsafe=True)  # which allows cookies from an IP address
        async with aiohttp.ClientSession(self.url, cookie_jar=jar, raise_for_status=True) as me:
            form = await (await me.get("/dashboard/login")).text()
            csrf = re.search(r'name="csrf" value="([^"]+)"', form)[1]
            await me.post("/dashboard/login", data={"csrf": csrf, "password": PASSWORD})
            while time.monotonic() < self.ends:
                began = time.perf_counter()
                assert "Overview" in await (await me.get("/dashboard/")).text()
                self.looks.append(time.perf_counter() - began)
                await asyncio.sleep(5)

    async def trickle(self, number):
        await asyncio.sleep(number % 200 / 10)
        while time.monotonic() < self.ends:
            _, writer = await asyncio.open_connection("127.0.0.1", urlsplit(self.url).port)
            with closing(writer), suppress(ConnectionError):
                writer.write(OPENINGS[number % 2])
                while time.monotonic() < self.ends:
                    await asyncio.sleep(1)
                    writer.write(b"x")
                    await writer.drain()

    async def run(self, participants, tricklers):
        slow = map(self.trickle, range(tricklers))
        await asyncio.gather(self.watch(), *slow, *map(self.take_part, range(participants)))


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--participants", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=60, help="with everyone at work")
    parser.add_argument("--tricklers", type=int, default=0)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--adaptive", action="store_true", help="with the study's scores")
    parser.add_argument("--workers", default="1")
    options = parser.parse_args()
    with scratch_study(
        options.study, options.participants, options.postgres, options.adaptive
    ) as study:
        set_password(study, PASSWORD)
        with ServerProcess(study.folder, "--workers", options.workers) as server:
            crowd = Crowd(server.url, study.settings.design.classes, options.seconds)
            asyncio.run(crowd.run(options.participants, options.tricklers))
            memory = " + ".join(f"{peak_megabytes(one):.0f}" for one in server.family())
            seconds = sum(sum(one.cpu_times()[:2]) for one in server.family())
    median, p99, most = 1000 * np.percentile(crowd.waits, [50, 99, 100])
    print(f"{len(crowd.waits):,} requests, {crowd.errors.total()} errors {dict(crowd.errors)}")
    print(f"median {median:.0f} ms, 99th percentile {p99:.0f} ms, longest {most:.0f} ms")
    print(f"dashboard: median {1000 * np.median(crowd.looks):.0f} ms; peak memory {memory} MB")
    print(f"the server took {seconds:.0f} CPU seconds")


if __name__ == "__main__":
    main()
