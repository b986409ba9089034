"""Recruiting by link. There is no service: the server keeps the door, and a sheet lists pay."""

import hmac
from urllib.parse import quote, urlencode

import pandas as pd

from covote.core.tables import write_table
from covote.recruiting.interface import Offer, Recruiter, Submission
from covote.study.database.schema import Stage
from covote.study.folder import Study
from covote.study.participant import Participant
from covote.study.participants.entry_exit import EntryExit, Exit, Leaver
from covote.study.settings.recruit import USUAL_PARAMETERS

SHEET = "links.csv"
REWARD_NOTES = {
    "site": "The site that sent you pays you for finishing",
    "credit": "The site that sent you gives you credit for finishing",
}
THIS_MACHINE = ("http://localhost:*", "http://127.0.0.1:*")


class LinkEntryExit(EntryExit):
    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self._links = self.settings.links
        named = self._links.id_parameter
        self.id_parameters = (named,) if named else USUAL_PARAMETERS
        self.takes_visitors = not (named or self._links.single_use)
        self.reward_note = REWARD_NOTES.get(self._links.rewarded, "")
        if self.settings.service is None:
            self.framed_by = THIS_MACHINE  # to try a frame before there is a recruiter

    def ticket(self, number: str) -> str:
        """The id in a single-use link. It is signed, so nobody can make one up."""
        return f"L{number}-{self.study.sign(f'link {number}')[:16]}"

    def admits(self, worker_id: str) -> bool:
        expected = self.ticket(worker_id[1:].partition("-")[0])
        return not self._links.single_use or hmac.compare_digest(
            worker_id.encode(), expected.encode()
        )

    def way_out(self, leaver: Leaver) -> Exit:
        # SONA and CloudResearch reward whoever opens the return address, or gives the fixed code.
        links = self._links
        if leaver.stage == Stage.FINISHED:
            label, url, code = "Confirm that you took part", links.return_url, links.completion_code
        else:
            label, url = "Back to the site that sent you", links.screened_out_url
            code = links.screened_out_code
        if not url:
            return Exit(code=code)
        url = url.replace("{id}", quote(leaver.worker_id or "", safe=""))
        url = url.replace("{code}", quote(code or leaver.completion_code, safe=""))
        return Exit(label=label, url=url, code=code)


def private_link(study: Study, person: Participant) -> str | None:
    """Lets one who has lost theirs back in. Without a public address, it is a relative link."""
    if person.erased_at or person.test_run:
        return None
    return f"{study.settings.recruit.address or ''}/#key={person.token}"


class Links(Recruiter):
    name = "links"
    pays = False

    def __init__(self, study: Study) -> None:
        self._study = study
        self._entry_exit = LinkEntryExit(study)

    def funds(self) -> None:
        return None

    def fee(self, cents: int) -> int:
        return 0

    def create(self, offer: Offer) -> str:
        return offer.key

    def find(self, key: str) -> str:
        return key

    def open(self, posting: str, places: int) -> None:
        """A link follows from its number, so more places only add rows to the sheet."""
        if self._entry_exit.settings.links.single_use:
            tickets = [self._entry_exit.ticket(str(number + 1)) for number in range(places)]
            sheet = pd.DataFrame({"id": tickets, "link": list(map(self.link, tickets))})
            write_table(sheet, self._study.folder / SHEET, private=True)

    def link(self, worker_id: str) -> str:
        query = urlencode({self._entry_exit.id_parameters[0]: worker_id})
        return f"{self._entry_exit.settings.address}/?{query}"

    def stop(self, posting: str, for_good: bool) -> None:
        """The server reads the launch's state, and turns newcomers away."""

    def is_open(self, posting: str) -> bool:
        launch = self._study.launch()
        return launch is not None and launch.state == "open"

    def submissions(self, posting: str, reward: int, with_bonuses: bool) -> list[Submission]:
        return []
