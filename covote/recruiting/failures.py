"""How a call to a service can fail, and which failures are worth another try."""

from collections.abc import Callable
from typing import TypeVar

from tenacity import (
    Retrying,
    retry_if_exception_type,
    retry_if_not_result,
    stop_after_attempt,
    wait_exponential,
)

from covote.core.errors import InputError

ATTEMPTS = 5
FIRST_PAUSE_SECONDS = 1

T = TypeVar("T")


class ServiceError(InputError):
    pass


class RefusedError(ServiceError):
    """The call certainly did nothing."""


class BusyError(RefusedError):
    """It was throttled, or never reached the service."""


class UnconfirmedError(ServiceError):
    """It may or may not have been carried out."""


def unreachable(address: object, stand_in: bool) -> BusyError:
    hint = " (`covote stand-in` must be running)" if stand_in else ""
    return BusyError(f"{address} cannot be reached{hint}.")


def persistently(call: Callable[[], T], *, harmless_twice: bool) -> T:
    """Try again while the service is busy; after a lost reply, only if twice does no harm."""
    passing = (BusyError, UnconfirmedError) if harmless_twice else BusyError
    return Retrying(
        retry=retry_if_exception_type(passing),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(FIRST_PAUSE_SECONDS),
        reraise=True,
    )(call)


def patiently(look: Callable[[], T], until: Callable[[T], bool]) -> T:
    """Look again for a while, and return what was seen last."""
    return Retrying(
        retry=retry_if_not_result(until),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(FIRST_PAUSE_SECONDS),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )(look)
