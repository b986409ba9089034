"""Who may accept a HIT."""

from typing import Any

from covote.mturk.client import MTurkClient
from covote.recruiting.failures import RefusedError, ServiceError
from covote.study.database import get_fact, set_fact
from covote.study.folder import Study

APPROVAL_RATE = "000000000000000000L0"
LOCALE = "00000000000000000071"


class Qualifications:
    def __init__(self, study: Study, client: MTurkClient) -> None:
        self._study, self._client = study, client

    def for_public(self) -> list[dict[str, Any]]:
        wanted = self._study.settings.recruit.mturk
        # Only accepting is guarded, so that whoever has taken part still sees their HIT.
        rules = [_rule(self._took_part(), "DoesNotExist", "Accept")]
        if wanted.approval_rate:
            rate = {"IntegerValues": [wanted.approval_rate]}
            rules.append(_rule(APPROVAL_RATE, "GreaterThanOrEqualTo", "Accept") | rate)
        if wanted.countries:
            places = {"LocaleValues": [{"Country": country} for country in wanted.countries]}
            rules.append(_rule(LOCALE, "In", "Accept") | places)
        return rules

    def for_one(self, worker_id: str, key: str) -> list[dict[str, Any]]:
        kind = self._own_type(f"Compensation {key}", "Is owed pay for an earlier HIT.")
        self._grant(kind, worker_id)
        return [_rule(kind, "Exists", "DiscoverPreviewAndAccept")]

    def mark_as_seen(self, worker_ids: list[str]) -> None:
        if not worker_ids:
            return
        kind = self._took_part()
        holders = self._client.pages(
            "list_workers_with_qualification_type",
            "Qualifications",
            QualificationTypeId=kind,
            Status="Granted",
        )
        for worker_id in sorted(set(worker_ids) - {holder["WorkerId"] for holder in holders}):
            self._grant(kind, worker_id)

    def _took_part(self) -> str:
        """A copy of the study arrives at the same name, and so keeps out the pilot's workers."""
        family = self._study.hash_worker("family:")[:16]
        return self._own_type(f"Took part in study {family}", "Has done this study before.")

    def _grant(self, kind: str, worker_id: str) -> None:
        self._client.call(
            "associate_qualification_with_worker",
            QualificationTypeId=kind,
            WorkerId=worker_id,
            IntegerValue=1,
            SendNotification=False,
        )

    def _own_type(self, name: str, description: str) -> str:
        """Its id is stored, because a new type reaches MTurk's search late."""
        fact = f"qualification {self._study.settings.recruit.venue} {name}"
        with self._study.database.read() as connection:
            if stored := get_fact(connection, fact):
                return stored
        try:
            made = self._client.call(
                "create_qualification_type",
                Name=name,
                Description=description,
                QualificationTypeStatus="Active",
            )["QualificationType"]
        except ServiceError as error:
            found = self._client.pages(
                "list_qualification_types",
                "QualificationTypes",
                Query=name,
                MustBeRequestable=False,
                MustBeOwnedByCaller=True,
            )
            if not (made := next((one for one in found if one["Name"] == name), None)):
                raise RefusedError(f"{error} Run this command again in ten minutes.") from None
        with self._study.database.write() as connection:
            set_fact(connection, fact, made["QualificationTypeId"])
        return str(made["QualificationTypeId"])


def _rule(kind: str, comparator: str, guarded: str) -> dict[str, Any]:
    return {"QualificationTypeId": kind, "Comparator": comparator, "ActionsGuarded": guarded}
