"""The dashboard's password, kept as an scrypt hash. There is no default."""

import secrets

from werkzeug.security import generate_password_hash

from covote.core.errors import InputError
from covote.study.database import get_fact, set_fact
from covote.study.folder import Study

MIN_LENGTH = 12
KEY_LENGTH = 32


def set_password(study: Study, password: str) -> None:
    if len(password) < MIN_LENGTH:
        raise InputError(f"The password needs at least {MIN_LENGTH} characters.")
    hashed = generate_password_hash(password)
    with study.database.write() as connection:
        set_fact(connection, "password", hashed)


def password_hash(study: Study) -> str:
    with study.database.read() as connection:
        return get_fact(connection, "password")


def entry_key(study: Study) -> str:
    """Lets `covote label` print a link that logs in. A new password replaces the link."""
    if not password_hash(study):
        set_password(study, secrets.token_urlsafe())
    return key_for(study, password_hash(study))


def key_for(study: Study, hashed: str) -> str:
    return study.sign(f"entry {hashed}")[:KEY_LENGTH]
