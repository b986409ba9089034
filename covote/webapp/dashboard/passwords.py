"""The dashboard's password, kept as an scrypt hash. There is no default."""

from werkzeug.security import generate_password_hash

from covote.core.errors import InputError
from covote.study.database import get_fact, set_fact
from covote.study.folder import Study

MIN_LENGTH = 12


def set_password(study: Study, password: str) -> None:
    if len(password) < MIN_LENGTH:
        raise InputError(f"The password needs at least {MIN_LENGTH} characters.")
    hashed = generate_password_hash(password)
    with study.database.write() as connection:
        set_fact(connection, "password", hashed)


def password_hash(study: Study) -> str:
    with study.database.read() as connection:
        return get_fact(connection, "password")
