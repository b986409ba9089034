"""What `covote status` and the dashboard show of a team's study."""

import math
from dataclasses import dataclass

from covote.core.errors import counted
from covote.monitoring.labels import DOUBTFUL_BELOW, Labels, read_labels
from covote.monitoring.outlook import Outlook, read_outlook
from covote.study.database.schema import CANT_TELL
from covote.study.files.embeddings import embedded_items
from covote.study.folder import Study
from covote.study.participants.people import everyone
from covote.study.participants.team_progress import team_progress


@dataclass(frozen=True)
class MemberLine:
    name: str
    pseudonym: str  # blank until the study has been served
    answers: int
    could_not_tell: int
    agreement: float  # the share of their other answers that are now the label
    seen_at: float
    excluded: bool


@dataclass(frozen=True)
class TeamStatus:
    labels: Labels
    members: list[MemberLine]
    embedded: int
    outlook: Outlook
    enough: bool  # whether more answers would add little
    doubtful_below: str = f"{DOUBTFUL_BELOW:.0%}"

    @property
    def pictures(self) -> int:
        return len(self.labels.pictures)

    @property
    def answered(self) -> int:
        """Pictures with at least one answer."""
        return int((self.labels.pictures["votes"] > 0).sum())

    @property
    def warnings(self) -> list[str]:
        if not (waiting := self.pictures - self.embedded):
            return []
        return [
            f"{counted(waiting, 'picture has', 'pictures have')} no embedding, so only answers can "
            "label them. `covote label` embeds them while it runs, if torch is installed."
        ]

    @property
    def advice(self) -> str:
        """The step that would help most."""
        labels = self.labels
        if not len(labels.votes):
            return "Nobody has answered yet. Send each member their link."
        if labels.unlabelled or not self.enough:
            return (
                "More answers still improve the labels. You can review them, or write them with "
                "`covote dataset`, at any time."
            )
        if not labels.blind_check:
            return "More answers would add little. The blind check says how good the labels are."
        return (
            "More answers would add little. Review the doubtful labels, and run `covote dataset`."
        )

    def sentences(self) -> list[str]:
        labels = self.labels
        lines = [
            f"{counted(len(labels.votes), 'answer')} on {self.answered:,} of "
            f"{counted(self.pictures, 'picture')}",
            f"{self.pictures - labels.unlabelled:,} have a label, {labels.doubtful:,} of them "
            f"under {self.doubtful_below} certain; {labels.reviewed:,} reviewed",
        ]
        return lines + ([labels.blind_check.sentence] if labels.blind_check else [])


def team_status(study: Study, test_runs: bool) -> TeamStatus:
    labels = read_labels(study, test_runs)
    with study.database.read() as connection:
        people = [one for one in everyone(connection, test_runs) if not one.erased_at]
        outlook = read_outlook(connection, test_runs, study.settings.adaptive.target, 0)
        enough = team_progress(connection, test_runs).enough
    votes = labels.votes
    theirs = labels.pictures["label"].reindex(votes["item_id"]).to_numpy()
    unsure = votes["label"] == CANT_TELL
    agreement = (votes["label"] == theirs)[~unsure & (theirs != "")]
    shares = agreement.groupby(votes["participant_id"]).mean()
    abstained = votes["participant_id"][unsure].value_counts()
    members = [
        MemberLine(
            one.worker_id or one.pseudonym,
            one.pseudonym,
            one.answered,
            int(abstained.get(one.id, 0)),
            float(shares.get(one.id, math.nan)),
            one.seen_at,
            one.excluded_for is not None,
        )
        for one in people
    ]
    return TeamStatus(labels, members, len(embedded_items(study.folder)), outlook, enough)
