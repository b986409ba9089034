"""Answers stored flat out, beside a bare Flask route; and the cost of a start, by a study's size.

python -m benchmarks.server_rate STUDY
"""

import argparse
import asyncio
import time
from pathlib import Path
from statistics import median

import aiohttp

from benchmarks.scratch import scratch_study
from covote.study.participants.participation import Participation
from tests.serving import ServerProcess
from tests.studies import reply, start

AT_ONCE, TURNS, STARTS = 16, 5, 100


async def rate(url, tokens, design):
    async def answer_all(session, token):
        for trial in range(design.trials):
            body = {"answers": [reply(trial, design.classes[0])]}
            headers = {"Authorization": f"Bearer {token}"}
            async with session.post("/api/answers", json=body, headers=headers) as response:
                assert (await response.json())["answered"] == trial + 1

    async with aiohttp.ClientSession(url, raise_for_status=True) as session:
        began = time.perf_counter()
        await asyncio.gather(*(answer_all(session, token) for token in tokens))
        return len(tokens) * design.trials / (time.perf_counter() - began)


def flat_out(source):
    with (
        scratch_study(source, AT_ONCE * TURNS) as study,
        ServerProcess(study.folder) as ours,
        ServerProcess(study.folder, program=("-m", "benchmarks.bare_route")) as bare,
    ):
        participation, design, rates = Participation(study), study.settings.design, []
        for turn in range(TURNS):
            tokens = [start(participation, f"{turn}-{number}") for number in range(AT_ONCE)]
            rates.append([asyncio.run(rate(one.url, tokens, design)) for one in (ours, bare)])
    covote, plain = map(median, zip(*rates, strict=True))
    ratios = ", ".join(f"{one / other:.2f}" for one, other in rates)
    print(f"{covote:.0f} answers a second, and {plain:.0f} for the bare route. Ratios: {ratios}")


def start_cost(source, places):
    """Of the last arrivals, when nearly every place is held."""
    with scratch_study(source, places) as study:
        participation, seconds = Participation(study), []
        for number in range(participation.plan.finishers):
            began = time.perf_counter()
            start(participation, str(number))
            seconds.append(time.perf_counter() - began)
    print(f"A start among {len(seconds):,} places: {1000 * median(seconds[-STARTS:]):.1f} ms")
    return len(seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    folder = parser.parse_args().study
    flat_out(folder)
    start_cost(folder, 10 * start_cost(folder, 0))
