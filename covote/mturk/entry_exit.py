"""How a worker arrives inside MTurk's frame, and submits from it."""

import re

from covote.study.database.schema import Stage
from covote.study.folder import Study
from covote.study.participants.entry_exit import EntryExit, Exit, Leaver

SUBMIT_HOSTS = ("https://www.mturk.com", "https://workersandbox.mturk.com")
# Wider than the hosts that we post to, since a browser applies the policy to redirects too.
SITES = ("https://*.mturk.com",)
RETURN_IT = "Please return this HIT, which does not affect your approval rate."


class MTurkEntryExit(EntryExit):
    id_parameters = ("workerId",)
    entry_parameter = submission_parameter = "assignmentId"
    turned_away = RETURN_IT

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        stand_in = (str(self.settings.service_address),) if self.settings.stand_in else ()
        self._submit_hosts = stand_in or SUBMIT_HOSTS
        self.framed_by = self.posts_to = stand_in or SITES

    def admits(self, worker_id: str) -> bool:
        return re.fullmatch(r"A[A-Z0-9]{0,63}", worker_id) is not None

    def way_out(self, leaver: Leaver) -> Exit:
        if leaver.stage != Stage.FINISHED:
            # A submission would cost the whole reward, or a rejection.
            pay = " Your pay will come through a separate HIT." if leaver.is_owed else ""
            return Exit(RETURN_IT + pay)
        if leaver.repeats:
            return Exit(f"You have done this study under another HIT. {RETURN_IT}")
        host = leaver.query.get("turkSubmitTo", "").removesuffix("/")
        assignment = leaver.query.get("assignmentId", "")
        if host not in self._submit_hosts or not re.fullmatch(r"[A-Z0-9]{1,64}", assignment):
            return Exit("To submit, open the HIT again on MTurk. Or send the requester your code.")
        # MTurk refuses a form that holds nothing but the id.
        form = {"assignmentId": assignment, "code": leaver.completion_code}
        return Exit(label="Submit the HIT", url=f"{host}/mturk/externalSubmit", form=form)
