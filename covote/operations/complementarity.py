"""Runs the paper's analysis: its pairs in every condition, cross-validated."""

from collections.abc import Callable, Sequence
from pathlib import Path

from covote.aggregation.complementarity.design import Comparison
from covote.aggregation.complementarity.plan import FitSchedule
from covote.aggregation.complementarity.results import Results
from covote.aggregation.complementarity.verdict import doubts, verdicts
from covote.aggregation.complementarity.workers import run_fits, saved_fits, workers
from covote.aggregation.outputs import write_marked
from covote.aggregation.pair.variant import Variant
from covote.core.errors import counted
from covote.core.files import output_folder
from covote.operations.inputs import Inputs
from covote.operations.pair import WrittenAnalysis

TABLES = ["comparisons", "pairs", "accuracy", "confusions", "classes", "parameters", "fits"]
SAVED_FITS = "saved-fits"


def schedule_fits(
    inputs: Inputs,
    variants: Sequence[Variant],
    *,
    people: int | None = None,
    grouped: bool = True,
    by_class: bool = True,
    class_prior: dict[str, float] | None = None,
    seed: int = 0,
) -> FitSchedule:
    """Say which fits the analysis needs. Nothing is fitted or written."""
    comparison = Comparison(
        inputs.evidence,
        people=people,
        grouped=grouped,
        logits=inputs.logits,
        class_prior=class_prior,
        seed=seed,
    )
    return FitSchedule(comparison, list(variants), by_class=by_class)


def write_analysis(
    schedule: FitSchedule,
    inputs: Inputs,
    out: Path,
    say: Callable[[str], None],
    *,
    report: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> WrittenAnalysis:
    """Each fit is saved as it ends, so that a second call goes on where the first stopped."""
    names = [*(f"{table}.csv" for table in TABLES), *["report.html"] * report]
    inputs.protect_from(out / name for name in names)
    saved, pending = out / SAVED_FITS, schedule.pending
    with workers(jobs, scheduler):
        with output_folder(out, names) as draft:
            (draft / SAVED_FITS).mkdir()
        if fits := saved_fits(pending, saved):
            say(f"Reusing {counted(len(fits), 'fit')} of {len(pending):,} in {saved}.")
        fits |= run_fits({key: job for key, job in pending.items() if key not in fits}, saved)

    results = Results(schedule, fits)
    with output_folder(out) as draft:
        for table in TABLES:
            write_marked(getattr(results, table), draft / f"{table}.csv", bool(inputs.simulated))
        if report:
            from covote.aggregation.complementarity.report import write_report

            write_report(draft, results, inputs.simulated)
    findings = [
        "\n  ".join([f"[{one.level}] " * bool(one.level) + one.headline, *one.details])
        for one in verdicts(results)
    ]
    return WrittenAnalysis([*names, *["figures/"] * report], findings, list(doubts(results)))
