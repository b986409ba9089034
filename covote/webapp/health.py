"""Whether a participant who came now could take part."""

from covote.core.errors import InputError
from covote.study.database import get_fact
from covote.study.participants.participation import Participation
from covote.webapp.pages import render_texts


class Health:
    def __init__(self, participation: Participation) -> None:
        self._study, self._practice = participation.study, participation.check.pool
        self._edition = self._stored_edition()

    def refuse_if_unfit(self) -> None:
        self._study.database.prove_writable()
        if self._stored_edition() != self._edition:
            raise InputError("The design has changed. Restart `covote serve`.")
        render_texts(self._study)
        for picture in self._practice:
            if not picture.path.is_file():
                raise InputError(f"{picture.path} is missing, and the check needs it. Restore it.")

    def _stored_edition(self) -> str:
        with self._study.database.read() as connection:
            return get_fact(connection, "edition")
