"""How a participant arrives from Prolific, and goes back with a completion code."""

from typing import Any

from covote.study.database.schema import Stage
from covote.study.participants.entry_exit import EntryExit, Exit, Leaver

APP = "https://app.prolific.com"
QUERY = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
# Prolific's type for each ending, and why it asks them to return the submission.
ENDINGS = {
    Stage.FINISHED: ("COMPLETED", ""),
    Stage.DECLINED: ("NO_CONSENT", "You chose not to take part."),
    Stage.FAILED: ("FAILED_ATTENTION_CHECK", "You did not pass the comprehension check."),
    Stage.WITHDRAWN: ("OTHER", "You withdrew from the study."),
}


class ProlificEntryExit(EntryExit):
    id_parameters = ("PROLIFIC_PID",)
    entry_parameter = "SESSION_ID"
    service_confirms = True
    turned_away = "Please return your submission on Prolific, which does not count against you."

    def code(self, ending: Stage) -> str:
        """Everyone shares it, so it proves nothing: pay follows our own records."""
        return self.study.sign(f"code {ending}")[:8].upper()

    def completion_codes(self) -> list[dict[str, Any]]:
        return [
            {
                "code": self.code(ending),
                "code_type": kind,
                "actions": [
                    {"action": "REQUEST_RETURN", "return_reason": reason}
                    if reason
                    else {"action": "MANUALLY_REVIEW"}
                ],
            }
            for ending, (kind, reason) in ENDINGS.items()
        ]

    def way_out(self, leaver: Leaver) -> Exit:
        site = self.settings.service_address if self.settings.stand_in else APP
        code, finished = self.code(leaver.stage), leaver.stage == Stage.FINISHED
        pay = " Your pay will come as a bonus." if leaver.is_owed else ""
        return Exit(
            note="" if finished else self.turned_away + pay,
            label="Back to Prolific",
            url=f"{site}/submissions/complete?cc={code}",
            code=code,
        )
