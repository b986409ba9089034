"""Long operations, which the dashboard runs in another process. Their results are kept."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from typing import Generic, TypeVar

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel, ValidationError

from covote.core.errors import InputError
from covote.core.files import whole_file
from covote.core.processes import INTERRUPTED, Child
from covote.operations.pay import PayRun
from covote.operations.written import Written
from covote.study.folder import JOBS, Study, open_study

Result = TypeVar("Result")


class Ending(BaseModel, Generic[Result]):
    at: float
    result: Result | None
    failure: str


@dataclass(frozen=True)
class Job(Generic[Result]):
    """Its state is in files, where every worker of the server sees it."""

    study: Study
    kind: str
    _ending: type[Ending[Result]]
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
    def ending(self) -> Ending[Result] | None:
        """A result that cannot be read counts as not made, since it can be made again."""
        try:
            return self._ending.model_validate_json((self.folder / "ending.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def start(self, operation: Callable[[Study], Result]) -> None:
        """The operation must pickle, as a `partial` of a module's function does."""
        lock = self._lock()
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            raise InputError("That is still running. Let it end first.") from None
        Thread(target=self._run, args=(lock, operation), daemon=True).start()

    def _run(self, lock: BaseFileLock, operation: Callable[[Study], Result]) -> None:
        try:
            self._record(None, INTERRUPTED)
            with Child(_on_study, operation, self.study.folder.resolve()) as child:
                self._record(child.result(), "")
        except (InputError, OSError) as error:
            self._record(None, str(error))
        finally:
            lock.release()

    def _record(self, result: Result | None, failure: str) -> None:
        ending = self._ending(at=time.time(), result=result, failure=failure)
        with whole_file(self.folder / "ending.json") as draft:
            draft.write_text(ending.model_dump_json(), encoding="utf-8")

    def _lock(self) -> BaseFileLock:
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / ".lock", thread_local=False)


def pay_job(study: Study) -> Job[PayRun]:
    return Job(study, "pay", Ending[PayRun])


def results_job(study: Study, kind: str, test_runs: bool) -> Job[Written]:
    """`kind` is "report" or "export"."""
    return Job(study, kind, Ending[Written], test_runs)


def _on_study(operation: Callable[[Study], Result], folder: Path) -> Result:
    with open_study(folder) as study:
        return operation(study)
