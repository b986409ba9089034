"""Talks to a study's server as the browser does, sending again whatever gets no answer."""

import time
from typing import Any
from urllib.parse import urlsplit

import httpx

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
        give_up_at, pause = time.monotonic() + self._patience, 0.05
        while True:
            try:
                response = self._http.request(method, f"api/{path}", headers=headers, json=body)
            except httpx.TransportError as error:
                trouble = str(error) or type(error).__name__
            else:
                if response.is_success:
                    self._patience = PATIENCE_SECONDS
                    return response
                trouble = f"{response.status_code} {response.reason_phrase}"
                if not response.is_server_error and response.status_code not in (408, 429):
                    raise InputError(
                        f"{response.url} answered {trouble}. Check that it serves this study."
                    )
            if time.monotonic() > give_up_at:
                raise InputError(
                    f"{self._http.base_url} does not answer ({trouble}). Is `covote serve` running?"
                )
            time.sleep(pause)
            pause = min(2 * pause, 1)
