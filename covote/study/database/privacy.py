"""Takes back what other accounts may read, since unpacking or copying can lose permissions."""

import stat
from contextlib import suppress
from pathlib import Path

# What a study's folder has that holds ids, keys, codes or comments.
PRIVATE = ("study.db*", "backups", "dashboard", "payouts.csv", "links.csv", "stand-in.json")


def close_to_others(folder: Path) -> None:
    """A group keeps its access where that looks meant: it may write, or others may not read."""
    for path in (path for pattern in PRIVATE for path in folder.glob(pattern)):
        with suppress(OSError):  # it is someone else's, or on a drive that is only read
            if (mode := path.stat().st_mode) & stat.S_IRWXO:
                group = 0 if mode & stat.S_IWGRP else stat.S_IRWXG
                path.chmod(mode & ~stat.S_IRWXO & ~group)
