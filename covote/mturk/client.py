"""Calls to MTurk, with each failure sorted by whether it can have had an effect."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config

from covote.recruiting.failures import (
    BusyError,
    RefusedError,
    UnconfirmedError,
    persistently,
    unreachable,
)
from covote.study.settings.recruit import Recruit

LIVE = "https://mturk-requester.us-east-1.amazonaws.com"
SANDBOX = "https://mturk-requester-sandbox.us-east-1.amazonaws.com"
PAGE_SIZE = 100

NEVER_CONNECTED = (exceptions.EndpointConnectionError, exceptions.ConnectTimeoutError)
NEVER_SENT = (
    exceptions.NoCredentialsError,
    exceptions.PartialCredentialsError,
    exceptions.ParamValidationError,
)


class MTurkClient:
    def __init__(self, settings: Recruit) -> None:
        self._stand_in = settings.stand_in
        # A stand-in is never shown real keys, and no proxy could reach it.
        key = "pretend" if settings.stand_in else None
        # Left to itself, botocore repeats a call whose reply was lost, and tells nobody.
        config = Config(
            retries={"total_max_attempts": 1},
            connect_timeout=10,
            read_timeout=30,
            proxies={} if settings.stand_in else None,
        )
        try:
            self._boto = boto3.client(
                "mturk",
                region_name="us-east-1",
                endpoint_url=settings.service_address
                or (SANDBOX if settings.mturk.sandbox else LIVE),
                config=config,
                aws_access_key_id=key,
                aws_secret_access_key=key,
            )
        except exceptions.BotoCoreError as error:
            raise RefusedError(f"Your AWS settings cannot be used: {error}.") from None

    def call(self, operation: str, **parameters: Any) -> Any:
        """For a call that does no harm twice."""
        return persistently(partial(self.send, operation, parameters), harmless_twice=True)

    def call_once(self, operation: str, **parameters: Any) -> Any:
        return persistently(partial(self.send, operation, parameters), harmless_twice=False)

    def pages(self, operation: str, key: str, **parameters: Any) -> Iterator[Any]:
        """Only a missing token ends a list: any page can be short or empty."""
        while True:
            page = self.call(operation, MaxResults=PAGE_SIZE, **parameters)
            yield from page.get(key, ())
            if not page.get("NextToken"):
                return
            parameters["NextToken"] = page["NextToken"]

    def send(self, operation: str, parameters: dict[str, Any]) -> Any:
        try:
            return getattr(self._boto, operation)(**parameters)
        except exceptions.ClientError as error:
            raise _sorted(operation, error.response) from None
        except NEVER_CONNECTED:
            raise unreachable(self._boto.meta.endpoint_url, self._stand_in) from None
        except NEVER_SENT as error:
            raise RefusedError(f"Cannot call MTurk: {error}.") from None
        except exceptions.BotoCoreError as error:
            raise UnconfirmedError(
                f"MTurk did not answer {operation} ({type(error).__name__})."
            ) from None


def _sorted(operation: str, reply: Any) -> Exception:
    status, name = reply["ResponseMetadata"]["HTTPStatusCode"], reply["Error"].get("Code", "")
    # The later lines of a signature error quote the request, with its security token.
    message = (reply["Error"].get("Message") or "").partition("\n")[0].rstrip(".")[:300]
    said = f"{reply.get('TurkErrorCode') or name}: {message}."
    if status == 429 or name == "ThrottlingException":
        return BusyError(f"MTurk is too busy for {operation}.")
    if status >= 500 or status == 408 or name == "ServiceFault":
        return UnconfirmedError(f"MTurk failed during {operation}. {said}")
    return RefusedError(f"MTurk refused {operation}. {said}")
