"""Operations that take long or call a service, which the dashboard runs in another process.

A job keeps its last result. Where that is a proposal, a form confirms it by its `key`, so that
what is carried out is what was on the screen, and a second click does nothing.
"""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from typing import Generic, TypeVar

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel, ValidationError

from covote.core.errors import InputError
from covote.core.files import whole_file
from covote.core.processes import INTERRUPTED, Child
from covote.study.folder import JOBS, Study, open_study

MAX_PROPOSAL_MINUTES = 30
RECENT_SECONDS = 120

Result = TypeVar("Result")
Operation = Callable[[Study], Result]  # It must pickle, as a `partial` of a module's function does.


class Ending(BaseModel, Generic[Result]):
    request: str  # the same for a repeat of the same click
    at: float
    result: Result | None
    failure: str

    @property
    def key(self) -> str:
        return repr(self.at)

    @property
    def is_recent(self) -> bool:
        return time.time() < self.at + RECENT_SECONDS

    @property
    def has_lapsed(self) -> bool:
        return time.time() > self.at + 60 * MAX_PROPOSAL_MINUTES


@dataclass(frozen=True)
class JobState(Generic[Result]):
    is_running: bool
    ending: Ending[Result] | None


@dataclass(frozen=True)
class Job(Generic[Result]):
    """Its state is in files, where every worker of the server sees it."""

    study: Study
    kind: str
    _ending: type[Ending[Result]]
    test_runs: bool = False

    @property
    def folder(self) -> Path:
        """For the files that it makes."""
        return self._root / self.kind / ("test" if self.test_runs else "real")

    def state(self) -> JobState[Result]:
        try:
            with self._lock().acquire(timeout=0.05):  # another look may hold it for a moment
                return JobState(False, self._read())
        except Timeout:
            return JobState(True, None)

    def start(self, operation: Operation[Result], request: str = "") -> None:
        with self._turn(request) as turn:
            if turn:
                self._run_behind(turn, operation, request)

    def propose(self, proposal: Result) -> None:
        """For one that takes no work."""
        with self._turn(repr(proposal)) as turn:
            if turn:
                self._record(repr(proposal), proposal)

    def confirm(self, key: str, carry_out: Callable[[Result], Operation[Result]]) -> None:
        """`carry_out` is given the proposal, and may still refuse."""
        with self._turn(request := f"confirm {key}") as turn:
            ending = self._read()
            if not turn or (ending and ending.request == request):
                return
            if not (ending and ending.result and ending.key == key) or ending.has_lapsed:
                raise InputError("That proposal has lapsed or been replaced, so nothing was done.")
            self._run_behind(turn, carry_out(ending.result), request)

    def discard(self, key: str, files_only: bool = False) -> None:
        with self._turn(f"discard {key}") as turn:
            if turn and (ending := self._read()) and ending.key == key:
                shutil.rmtree(self.folder, ignore_errors=True)
                if not files_only:
                    self._path("json").unlink()

    @contextmanager
    def _turn(self, request: str) -> Iterator[ExitStack | None]:
        """Yield what holds the job's lock, or None if this very request is already running."""
        with ExitStack() as turn:
            try:
                turn.enter_context(self._lock().acquire(timeout=0.5))
            except Timeout:
                if not ((running := self._read()) and running.request == request):
                    raise InputError("The last step is still running. Let it end first.") from None
            else:
                yield turn
                return
        yield None

    def _run_behind(self, turn: ExitStack, operation: Operation[Result], request: str) -> None:
        self._record(request, None, INTERRUPTED)  # which stays if the server is killed
        Thread(target=self._run, args=(turn.pop_all(), operation, request), daemon=True).start()

    def _run(self, turn: ExitStack, operation: Operation[Result], request: str) -> None:
        with turn:
            try:
                with Child(_on_study, operation, self.study.folder.resolve()) as child:
                    self._record(request, child.result())
            except (InputError, OSError) as error:
                self._record(request, None, str(error))

    def _read(self) -> Ending[Result] | None:
        """A result that cannot be read counts as not made, since it can be made again."""
        try:
            return self._ending.model_validate_json(self._path("json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def _record(self, request: str, result: Result | None, failure: str = "") -> None:
        ending = self._ending(request=request, at=time.time(), result=result, failure=failure)
        with whole_file(self._path("json"), private=True) as draft:
            draft.write_text(ending.model_dump_json(), encoding="utf-8")

    @property
    def _root(self) -> Path:
        return self.study.folder.resolve() / JOBS

    def _path(self, suffix: str) -> Path:
        """Outside `folder`, which an erasure may delete at any moment."""
        return self._root / f"{self.kind}-{self.folder.name}.{suffix}"

    def _lock(self) -> BaseFileLock:
        self.study.database.identity.refuse_if_replaced()
        self._root.mkdir(exist_ok=True)
        self._root.chmod(0o700)
        return FileLock(self._path("lock"), thread_local=False)


def _on_study(operation: Operation[Result], folder: Path) -> Result:
    with open_study(folder) as study:
        return operation(study)
