"""Compares the filtering methods on labelled pictures, with simulated workers. It needs torch."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from covote.core.errors import InputError
from covote.core.files import output_folder
from covote.filtering.simulation.report import FILES, summarise, verdicts, write_report
from covote.filtering.simulation.run import Simulation


@dataclass(frozen=True)
class SimulatedMethods:
    names: list[str]  # of the files
    setup: str
    methods: pd.DataFrame  # the rows of `methods.csv`
    verdicts: list[str]


def write_simulation(simulation: Simulation, out: Path, device: str = "auto") -> SimulatedMethods:
    if not (simulation.answer_cost and simulation.expert_cost):
        raise InputError("--answer-cost and --expert-cost must each be at least 0.01.")
    with output_folder(out, FILES) as draft:
        steps, setup = simulation.run(device)
        write_report(simulation, steps, setup, draft)
    return SimulatedMethods(list(FILES), setup, summarise(steps), verdicts(steps))
