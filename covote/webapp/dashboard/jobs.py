"""Long work, which the dashboard hands to the `covote` command in another process."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel

from covote.core.errors import InputError
from covote.core.files import whole_file
from covote.study.folder import JOBS, Study


class Ending(BaseModel):
    at: float
    failed: bool
    output: str


@dataclass(frozen=True)
class Job:
    """Its state is in files, where every worker of the server sees it."""

    study: Study
    kind: str
    test_runs: bool = False

    @property
    def folder(self) -> Path:
        return (
            self.study.folder.resolve() / JOBS / self.kind / ("test" if self.test_runs else "real")
        )

    @property
    def is_running(self) -> bool:
        try:
            with self._lock().acquire(timeout=0.02):  # another look may hold it for a moment
                return False
        except Timeout:
            return True

    @property
    def ending(self) -> Ending | None:
        try:
            return Ending.model_validate_json((self.folder / "ending.json").read_bytes())
        except FileNotFoundError:
            return None

    def start(self, command: str, *options: str) -> None:
        lock = self._lock()
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            raise InputError("That is still running. Let it end first.") from None
        flag = ["--test-runs"] if self.test_runs else []
        arguments = [*command.split(), str(self.study.folder.resolve()), *options, *flag]
        Thread(target=self._run, args=(lock, arguments), daemon=True).start()

    def _run(self, lock: BaseFileLock, arguments: list[str]) -> None:
        try:
            self._record(True, "This was interrupted. It is safe to run again.")
            ran = subprocess.run(
                [sys.executable, "-X", "utf8", "-m", "covote", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
            self._record(ran.returncode != 0, ran.stdout)
        finally:
            lock.release()

    def _record(self, failed: bool, output: str) -> None:
        ending = Ending(at=time.time(), failed=failed, output=output)
        with whole_file(self.folder / "ending.json") as draft:
            draft.write_text(ending.model_dump_json(), encoding="utf-8")

    def _lock(self) -> BaseFileLock:
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / ".lock", thread_local=False)
