"""What an operation has put in a folder."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Written:
    names: list[str]  # of the files
    findings: list[str]  # sentences on what they hold
    warnings: list[str] = field(default_factory=list)
