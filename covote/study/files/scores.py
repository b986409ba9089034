"""The models' score files in a study's folder."""

from pathlib import Path


def score_files(folder: Path) -> list[Path]:
    """Drafts and a spreadsheet's lock files are passed over."""
    return sorted(folder.glob("[!.~]*.csv"))
