"""One simulated participant's requests, which are those that the page would send."""

from typing import Any

from covote.rehearsal.behaviour import Item, Person
from covote.rehearsal.client import StudyClient
from covote.study.database.schema import TIMED_OUT, Stage
from covote.study.settings.procedure import Procedure

# A browser, too, sends together the answers that come faster than the server replies.
ANSWERS_A_REQUEST = 10


class Sitting:
    def __init__(
        self, client: StudyClient, token: str, person: Person, items: dict[str, Item]
    ) -> None:
        """Go from the consent form to the first trial."""
        self._client, self._token, self._person, self._items = client, token, person, items
        self._names: list[str] = []
        self.done = self.right = 0
        self._number = 0  # of the next trial in the session, which counts catch trials too
        progress = self._post("consent", agreed=True)
        if progress["stage"] == Stage.CONSENTED:
            labels = self._answer_key()["check"]
            for position in range(len(labels)):
                self._get(f"check/0/{position}")
            progress = self._post("check", attempt=0, labels=labels)
        self._procedure = Procedure(**progress["procedure"])
        key = self._answer_key()
        self._catch_labels: dict[int, str] = dict(key["catch"])
        for number in range(key["practice"]):
            self._get(f"practice/{number}")
            self._post(f"practice/{number}")

    def answer_some(self, most: int) -> None:
        """As many as one request carries."""
        how = self._procedure
        if self._number in self._catch_labels:
            self._answer_catch()
        waits = how.advice == "after" or how.feedback or self._catch_labels
        batch = range(1 if waits else min(most, ANSWERS_A_REQUEST))
        for step in batch:
            self._get(f"trials/{self._number + step}")
        if self.done + len(batch) > len(self._names):  # an adaptive study deals a few at a time
            self._answer_key()
        self._post("answers", answers=list(map(self._answer, batch)))
        if how.feedback:
            self._get(f"feedback/{self._number}")
        self.done += len(batch)
        self._number += len(batch)

    def is_excluded(self) -> bool:
        return bool(self._catch_labels and self._answer_key()["excluded"])

    def _answer_catch(self) -> None:
        self._get(f"trials/{self._number}")
        answer = self._person.answer_catch(self._number, self._catch_labels[self._number])
        plain = Procedure(confidence=self._procedure.confidence)
        self._post("answers", answers=[self._person.following(plain, answer)])
        self._number += 1

    def _answer(self, step: int) -> dict[str, Any]:
        person, how, trial = self._person, self._procedure, self._number + step
        item = self._items[self._names[self.done + step]]
        if how.one_look:
            self._post("look", trial=trial, page="rehearsal")
        answer = person.following(how, person.answer(trial, item))
        if answer["label"] != TIMED_OUT and how.advice == "before":
            answer = person.advised(answer, self._get(f"advice/{trial}").json()["label"])
        self.right += answer["label"] == item.truth
        if answer["label"] != TIMED_OUT and how.advice == "after":
            answer = person.advised(answer, self._post("first-answer", **answer)["label"])
        return answer

    def _answer_key(self) -> Any:
        key = self._get(f"rehearsal/answer-key?first={len(self._names)}").json()
        self._names += key["items"]
        return key

    def _get(self, path: str) -> Any:
        return self._client.get(path, self._token)

    def _post(self, path: str, **body: Any) -> Any:
        return self._client.post(path, self._token, **body)
