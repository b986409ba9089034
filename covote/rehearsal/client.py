"""Talks to a study's server as the browser does, sending again whatever gets no answer."""

from typing import Any
from urllib.parse import urlsplit

import httpx
from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_exponential

from covote.core.errors import InputError

PATIENCE_SECONDS = 60
FIRST_CONTACT_SECONDS = 5


class StudyClient:
    def __init__(self, url: str, secret: str) -> None:
        try:
            address = urlsplit(url)
            self._http = httpx.Client(
                base_url=url,
                headers={"X-Covote-Secret": secret},
                timeout=30,
                # A proxy from the environment could not reach this machine's own server.
                trust_env=address.hostname not in ("127.0.0.1", "localhost", "::1"),
            )
        except (ValueError, httpx.InvalidURL) as error:
            raise InputError(f"{url} is not a web address: {error}.") from None
        if address.scheme not in ("http", "https") or not address.hostname:
            raise InputError(f"{url} is not a web address. Give one like http://127.0.0.1:8000.")
        self._patience = FIRST_CONTACT_SECONDS

    def get(self, path: str, token: str) -> httpx.Response:
        return self._send("GET", path, token, None)

    def post(self, path: str, token: str = "", **body: Any) -> Any:
        return self._send("POST", path, token, body).json()

    def close(self) -> None:
        self._http.close()

    def _send(self, method: str, path: str, token: str, body: Any) -> httpx.Response:
        headers = {"Authorization": f"Bearer {token}"} if token else {}

        def send_once() -> httpx.Response:
            sent = self._http.request(method, f"api/{path}", headers=headers, json=body)
            return sent.raise_for_status()

        try:
            response = Retrying(
                retry=retry_if_exception(_may_pass),
                stop=stop_after_delay(self._patience),
                wait=wait_exponential(0.05, max=1),
                reraise=True,
            )(send_once)
        except httpx.HTTPError as error:
            raise InputError(self._explain(error)) from None
        self._patience = PATIENCE_SECONDS
        return response

    def _explain(self, error: httpx.HTTPError) -> str:
        trouble = str(error) or type(error).__name__
        if isinstance(error, httpx.HTTPStatusError):
            trouble = f"{error.response.status_code} {error.response.reason_phrase}"
        if _may_pass(error):
            return f"{self._http.base_url} does not answer ({trouble}). Is `covote serve` running?"
        return f"{error.request.url} answered {trouble}. Check that it serves this study."


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.is_server_error or error.response.status_code in (408, 429)
    return isinstance(error, httpx.TransportError)
