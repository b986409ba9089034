"""What both stand-ins have: a server, a clock that can lag, faults, and an account."""

import socket
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import Generic, TypeVar

from flask import Flask, Response, render_template, request
from pydantic import BaseModel, ValidationError

from covote.core.errors import InputError, counted
from covote.core.files import whole_file
from covote.core.money import money, to_cents
from covote.standins.serving import ANY_PORT, STYLES, serving


class Fault(Enum):
    THROTTLE = auto()
    ERROR_BEFORE = auto()  # a 5xx, with nothing done
    ERROR_AFTER = auto()  # a 5xx, with everything done
    LOST_REPLY = auto()


class Transfer(BaseModel):
    worker: str
    submission: str
    cents: int
    fee: int
    is_bonus: bool
    at: float


class Books(BaseModel):
    balance: int = 10_000_00
    currency: str = "USD"
    transfers: list[Transfer] = []


class ApiError(Exception):
    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.code, self.status = code, status


State = TypeVar("State", bound=Books)


class StandIn(ABC, Generic[State]):
    """Written from the service's documents alone. It shares no code with our adapters."""

    name: str

    def __init__(
        self, books: type[State], file: Path | None, clock: Callable[[], float] = time.time
    ) -> None:
        saved = file.read_bytes() if file and file.exists() else b"{}"
        try:
            self.books = books.model_validate_json(saved)
        except ValidationError:
            raise InputError(f"{file} is damaged. Try again on a `covote copy`.") from None
        self.clock, self.url = clock, ""
        self.lag: float = 0  # for how many seconds lists leave out what is new
        self.fault_for: Callable[[str], Fault | None] = lambda call: None
        self._file, self._saved, self._lock = file, saved, threading.RLock()
        self.app = Flask(__name__, static_folder=STYLES)
        self.app.get("/", endpoint="home")(self._home_page)
        self.app.post("/return")(self._return_page)
        self.app.post("/researcher")(self._researcher_page)

    @abstractmethod
    def accept(self, worker: str) -> str | None:
        """Give the worker a place, if there is one, and return the address that they open."""

    @abstractmethod
    def hand_in(self, worker: str, fields: Mapping[str, str]) -> None:
        """The worker comes back, with the form or query that the study gave them."""

    @abstractmethod
    def give_up(self, worker: str) -> None:
        """The worker returns their place."""

    @abstractmethod
    def may_return(self) -> list[str]:
        """The workers who hold a place that they can give up."""

    @abstractmethod
    def set_open(self, is_open: bool) -> None:
        """The researcher pauses, resumes or publishes on the website."""

    @abstractmethod
    def raise_reward(self, cents: int) -> None:
        """The researcher does that on the website."""

    @abstractmethod
    def new_worker(self) -> str: ...

    @abstractmethod
    def error_reply(self, error: ApiError) -> Response: ...

    def page(self, **shown: object) -> str:
        """A page of the workers' site."""
        return render_template(
            "stand_in.html",
            service=self.name,
            balance=money(self.books.balance, self.books.currency),
            payments=counted(len(self.books.transfers), "payment"),
            **shown,
        )

    def _home_page(self) -> str:
        with self._lock:
            return self.page(worker=self.new_worker(), holders=self.may_return(), is_home=True)

    def _return_page(self) -> tuple[str, int]:
        if (worker := request.form.get("worker", "")) not in self.may_return():
            return self.page(said="You hold no place."), 400
        self.give_up(worker)
        return self.page(said="Your place is returned."), 200

    def _researcher_page(self) -> tuple[str, int]:
        try:
            if (action := request.form.get("action")) == "raise":
                self.raise_reward(to_cents(request.form.get("reward", "")))
                return self.page(said="The reward is raised."), 200
            self.set_open(action == "open")
        except (ApiError, InputError) as error:
            return self.page(said=str(error)), 400
        return self.page(said=f"The study is {'open' if action == 'open' else 'paused'}."), 200

    def received(self, worker: str) -> int:
        return sum(one.cents for one in self.books.transfers if one.worker == worker)

    def shows(self, made_at: float) -> bool:
        return self.clock() >= made_at + self.lag

    def transfer(self, worker: str, submission: str, cents: int, fee: int, is_bonus: bool) -> None:
        if cents + fee > self.books.balance:
            raise ApiError("InsufficientFunds", "The account has insufficient funds.")
        self.books.balance -= cents + fee
        self.books.transfers.append(
            Transfer(
                worker=worker,
                submission=submission,
                cents=cents,
                fee=fee,
                is_bonus=is_bonus,
                at=self.clock(),
            )
        )

    def answer(self, call: str, work: Callable[[], Response]) -> Response:
        """Do an API call, with whatever fault is due."""
        fault, broken = self.fault_for(call), ApiError("", "Service unavailable.", 503)
        if fault == Fault.THROTTLE:
            return self.error_reply(ApiError("", "Rate exceeded", 429))
        if fault == Fault.ERROR_BEFORE:
            return self.error_reply(broken)
        try:
            with self.changing():
                reply = work()
        except ApiError as error:
            reply = self.error_reply(error)
        except ValidationError as error:
            first = error.errors()[0]
            message = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
            reply = self.error_reply(ApiError("InvalidParameterValue", message))
        if fault == Fault.LOST_REPLY:
            request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        return self.error_reply(broken) if fault == Fault.ERROR_AFTER else reply

    @contextmanager
    def changing(self) -> Iterator[None]:
        """One change at a time, and saved before anyone hears of it."""
        with self._lock:
            yield
            if self._file and (state := self.books.model_dump_json().encode()) != self._saved:
                with whole_file(self._file, private=True) as draft:
                    draft.write_bytes(state)
                self._saved = state

    @contextmanager
    def running(self, url: str = ANY_PORT) -> Iterator[str]:
        with serving(self.app, url) as self.url:
            yield self.url
