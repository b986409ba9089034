"""`covote export`: a study's data as CSV."""

import typer

from covote.cli.inputs import OutFolder, TestRuns
from covote.cli.options import StudyFolder
from covote.core.shell import quoted


def export(study: StudyFolder, out: OutFolder, test_runs: TestRuns = False) -> None:
    """Write votes, gold, participants and scores as CSV, under pseudonyms.

    datapackage.json describes every column, and methods.md is a paragraph for a paper.

    \b
    Example:
      covote export my-study --out data
    """
    from covote.operations.results import export_study
    from covote.study.folder import open_study
    from covote.study.tasks import task_of

    with open_study(study) as opened:
        written, command = export_study(opened, out, test_runs), task_of(opened).analysis
    typer.echo(f"Wrote {', '.join(written.names)} in {out}: {'; '.join(written.findings)}.")
    for warning in written.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    flag = " --test-runs" if test_runs else ""
    typer.echo(f"Next: `covote {command} {quoted(study)}{flag} --out results` gives labels.")
