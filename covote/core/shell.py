"""Paths and other words inside the commands that messages suggest."""

import shlex
import sys
from pathlib import Path
from subprocess import list2cmdline


def quoted(path: Path | str) -> str:
    """As one word for this system's shell, so that the command can be pasted."""
    return list2cmdline([path]) if sys.platform == "win32" else shlex.quote(str(path))
