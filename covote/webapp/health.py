"""Whether a participant who came now could take part."""

from covote.core.errors import InputError
from covote.study.editions import design_number
from covote.study.participants.participation import Participation
from covote.webapp.rates import Rate
from covote.webapp.texts import render_texts

# Anyone may ask, so trial commits are rationed: so many in so many seconds.
TRIAL_COMMITS = (10, 10)


class Health:
    def __init__(self, participation: Participation) -> None:
        self._study, self._practice = participation.study, participation.practice_pictures
        self._edition = self._stored_edition()
        self._commits, self._write_fault = Rate(*TRIAL_COMMITS), ""

    def refuse_if_unfit(self) -> None:
        if self._commits.allows(""):
            self._write_fault = self._try_a_commit()
        if fault := self._write_fault or self._study.stored_stimuli.fault():
            raise InputError(fault)
        if self._stored_edition() != self._edition:
            raise InputError("The design has changed. Restart `covote serve`.")
        render_texts(self._study)
        if fault := self._practice.fault():
            raise InputError(fault)

    def _try_a_commit(self) -> str:
        try:
            self._study.database.prove_writable()
        except (InputError, OSError) as error:
            return str(error)
        return ""

    def _stored_edition(self) -> int:
        with self._study.database.read() as connection:
            return design_number(connection)
