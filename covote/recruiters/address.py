"""Checks that the public address serves this very study, before anyone is sent there."""

import secrets

import httpx

from covote.core.errors import InputError
from covote.core.shell import quoted
from covote.recruiting.readiness import proof_of_study
from covote.study.folder import Study


def check_address(study: Study) -> None:
    recruit, challenge = study.settings.recruit, secrets.token_hex(16)
    if recruit.address is None:
        raise InputError(
            "Set `public_url` under [recruit] in study.toml: the https address at which "
            "participants reach `covote serve`."
        )
    try:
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
    of_study, of_settings = proof_of_study(study, challenge)
    if of_study not in reply.text:
        raise InputError(
            f"{recruit.address} answered {reply.status_code}, but does not serve {study.folder}. "
            "Check `public_url` under [recruit], and which study `covote serve` was given."
        )
    if of_settings not in reply.text:
        raise InputError(
            f"{recruit.address} serves this study with earlier settings. Restart `covote serve`."
        )
