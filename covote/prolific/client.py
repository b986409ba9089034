"""Calls to Prolific, with each failure sorted by whether it can have had an effect."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

import httpx

from covote.core.errors import InputError
from covote.prolific.replies import Page, read
from covote.recruiting.failures import (
    BusyError,
    RefusedError,
    UnconfirmedError,
    persistently,
    unreachable,
)
from covote.study.settings.recruit import Recruit

API = "https://api.prolific.com"
TOKEN_VARIABLE = "PROLIFIC_TOKEN"
PAGE_SIZE = 100
HURRIED_SECONDS = 5


class InvalidError(RefusedError):
    """Prolific read the request, and found fault with it."""


class MissingError(InvalidError):
    pass


class ProlificClient:
    def __init__(self, settings: Recruit) -> None:
        self._stand_in = settings.stand_in
        # A stand-in is never shown a real token.
        self._token = "pretend" if settings.stand_in else os.getenv(TOKEN_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            raise InputError(
                f"Set the environment variable {TOKEN_VARIABLE} to an API token from Prolific."
            )
        self._http = httpx.Client(
            base_url=f"{settings.service_address or API}/api/v1/",
            headers={"Authorization": f"Token {self._token}"},
            timeout=30,
            trust_env=not settings.stand_in,
        )

    def call(self, method: str, path: str, **options: Any) -> Any:
        """For a call that does no harm twice."""
        return persistently(partial(self.send, method, path, **options), harmless_twice=True)

    def hurried(self, method: str, path: str, **options: Any) -> Any:
        """One short try, for when a participant is waiting."""
        return self.send(method, path, timeout=HURRIED_SECONDS, **options)

    def pages(
        self, path: str, ask: Callable[..., Any] | None = None, **query: str
    ) -> Iterator[Any]:
        """We count the pages, since following a link would send the token wherever it points."""
        previous: list[Any] = []
        for page in count(1):
            try:
                reply = (ask or self.call)(
                    "GET", path, params={**query, "page": page, "page_size": PAGE_SIZE}
                )
            except MissingError:
                if page == 1:
                    raise
                return  # a page past the end
            listed = read(Page, reply).results
            if not listed or listed == previous:  # a list that is not paged comes again
                return
            yield from listed
            # The API's schema promises no link, so a full page may have a next one without it.
            linked = ((reply.get("_links") or {}).get("next") or {}).get("href")
            if not linked and len(listed) < PAGE_SIZE:
                return
            previous = listed

    def send(self, method: str, path: str, **options: Any) -> Any:
        """Exactly one request. Return its JSON, if it has any."""
        try:
            response = self._http.request(method, path, **options)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            raise unreachable(self._http.base_url, self._stand_in) from None
        except httpx.RequestError as error:
            raise UnconfirmedError(
                f"Prolific did not answer {method} {path} ({type(error).__name__})."
            ) from None
        status = response.status_code
        if response.is_success:
            try:
                return response.json()
            except ValueError:
                return None
        # Errors come in several shapes, and not always as JSON, so they are quoted as they are.
        said = " ".join(response.text.replace(self._token, "…").split())[:300]
        if status == 429:
            raise BusyError(f"Prolific is too busy for {method} {path}.")
        if status == 408 or not response.is_client_error:
            raise UnconfirmedError(f"Prolific failed during {method} {path} ({status}).")
        if status == 401:
            raise RefusedError(f"Prolific does not accept the token in {TOKEN_VARIABLE}.")
        refusal = {400: InvalidError, 404: MissingError}.get(status, RefusedError)
        raise refusal(f"Prolific refused {method} {path} ({status}): {said}.")
