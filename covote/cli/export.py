"""`covote export`: a study's data as CSV."""

import typer

from covote.cli.inputs import OutFolder, TestRuns
from covote.cli.options import StudyFolder
from covote.core.errors import counted
from covote.core.shell import quoted


def export(study: StudyFolder, out: OutFolder, test_runs: TestRuns = False) -> None:
    """Write votes, gold and participants as CSV, under pseudonyms.

    \b
    Example:
      covote export my-study --out data
    """
    from covote.study.export import collect, write_export
    from covote.study.folder import open_study

    with open_study(study) as opened:
        collected = collect(opened, test_runs)
    write_export(collected, out)
    votes = counted(len(collected.votes), "simulated vote" if collected.simulated else "vote")
    typer.echo(
        f"Wrote votes.csv ({votes}, {collected.votes['counted'].sum():,} counted), gold.csv and "
        f"participants.csv in {out}."
    )
    flag = " --test-runs" if test_runs else ""
    command = collected.design.kind.analysis
    typer.echo(f"Next: `covote {command} {quoted(study)}{flag} --out results` gives labels.")
