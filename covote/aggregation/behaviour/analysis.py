"""Every table that `covote behaviour` writes."""

from dataclasses import dataclass

import pandas as pd

from covote.aggregation.behaviour.consistency import consistency
from covote.aggregation.behaviour.experiment import GradedTrials, prepare
from covote.aggregation.behaviour.performance import differences, people, performance
from covote.aggregation.behaviour.reliance import reliance
from covote.aggregation.behaviour.sources import compare_sources
from covote.aggregation.evidence import Evidence

TABLES = (
    *("performance", "differences", "people", "reliance"),
    *("sources", "comparisons", "consistency", "consistency_pairs"),
)


@dataclass(frozen=True, eq=False)
class Analysis:
    experiment: GradedTrials
    performance: pd.DataFrame
    differences: pd.DataFrame
    people: pd.DataFrame
    reliance: pd.DataFrame
    sources: pd.DataFrame
    comparisons: pd.DataFrame
    consistency: pd.DataFrame
    consistency_pairs: pd.DataFrame
    notes: list[str]


def analyse(evidence: Evidence) -> Analysis:
    """The evidence must have been read with `every_trial`."""
    experiment = prepare(evidence)
    sources, errors = compare_sources(experiment), consistency(experiment)
    return Analysis(
        experiment,
        performance(experiment),
        differences(experiment),
        people(experiment),
        reliance(experiment),
        sources.accuracy,
        sources.comparisons,
        errors.means,
        errors.pairs,
        [*experiment.notes, *sources.notes, *errors.notes],
    )
