"""Checks that the public address serves this very study, before anyone is sent there."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from covote.core.errors import InputError
from covote.core.shell import quoted
from covote.recruiting.readiness import CHALLENGE, proof_of_study
from covote.study.database import set_fact
from covote.study.folder import Study


def check_address(study: Study) -> None:
    recruit = study.settings.recruit
    if recruit.address is None:
        raise InputError(
            "Set `public_url` under [recruit] in study.toml: the https address at which "
            "participants reach `covote serve`."
        )
    try:
        with _stored_challenge(study) as challenge:
            of_study, of_database, of_settings = proof_of_study(study, challenge)
            reply = httpx.get(
                f"{recruit.address}/healthz",
                params={"challenge": challenge},
                timeout=15,
                trust_env=not recruit.stand_in,
            )
    except httpx.RequestError as error:
        raise InputError(
            f"{recruit.address} cannot be reached ({error or type(error).__name__}). "
            f"Is `covote serve {quoted(study.folder)}` running there?"
        ) from None
    if reply.status_code == httpx.codes.SERVICE_UNAVAILABLE:
        raise InputError(
            f"{recruit.address} answered 503, so nobody could take part now. The log of "
            "`covote serve` gives the cause."
        )
    if of_study not in reply.text:
        raise InputError(
            f"{recruit.address} answered {reply.status_code}, but does not serve {study.folder}. "
            "Check `public_url` under [recruit], and which study `covote serve` was given."
        )
    if of_database not in reply.text:
        raise InputError(
            f"{recruit.address} serves another copy of {study.folder}, so the participants would "
            "be recorded there and their recruiting here. Run this in the folder that is served."
        )
    if of_settings not in reply.text:
        raise InputError(
            f"{recruit.address} serves this study with earlier settings. Restart `covote serve`."
        )


@contextmanager
def _stored_challenge(study: Study) -> Iterator[str]:
    """A copy of the folder has the same secret, but its server cannot read this."""
    with study.database.write() as connection:
        set_fact(connection, CHALLENGE, challenge := secrets.token_hex(16))
    try:
        yield challenge
    finally:
        with study.database.write() as connection:
            set_fact(connection, CHALLENGE, None)
