"""One turn of an adaptive study's loop: hear the answers, fit, and store what follows."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from itertools import zip_longest

import numpy as np
import pandas as pd

from covote.adaptive.accuracy import Accuracy, estimate_accuracy
from covote.adaptive.audit import HeldOutPredictions, predict_held_out
from covote.adaptive.inputs import ModelInputs, file_stamps, read_model_inputs
from covote.adaptive.predictions import prediction_table
from covote.adaptive.queues import Entry, allow_for, priority_queue, probe_queue
from covote.aggregation.evidence import NONE
from covote.monitoring.outlook import MIN_AUDITED
from covote.study.allocation import adaptive_state, responses
from covote.study.database import get_fact
from covote.study.database.schema import Asked, priorities
from covote.study.files.predictions import write_predictions
from covote.study.folder import Study

ROWS_A_WRITE, PAUSE_SECONDS = 500, 0.02
# Held to a balanced study's votes, doubtful items could not use what the easy ones save.
EXTRA_ROOM = 2
AFTER_ABSTENTION = 0.3  # Of its priority, since the next person may not be able to tell either.


class Refitter:
    def __init__(self, study: Study, clock: Callable[[], float] = time.time) -> None:
        self._study, self._clock = study, clock
        self._inputs: tuple[object, ModelInputs] | None = None
        self._fitted: dict[bool, object] = {}
        self._estimated: dict[bool, object] = {}

    def refit(self, test_run: bool) -> bool:
        """Return whether there was anything new to fit."""
        began, stamps = self._clock(), file_stamps(self._study)
        with self._study.database.read() as connection:
            edition = get_fact(connection, "edition")
            sources, tally = (edition, stamps), responses.tally(connection, test_run, began)
            if self._fitted.get(test_run) == (sources, tally):
                return False
            answers = responses.read_responses(connection, test_run, began)
            cents = responses.promised(connection, test_run)
        if self._inputs is None or self._inputs[0] != sources:
            self._inputs = sources, read_model_inputs(self._study)
        inputs = self._inputs[1]

        predicted = _predict(inputs, answers)
        write_predictions(self._study, test_run, _as_table(inputs, answers, predicted))
        entries = self._queues(inputs, answers, predicted)
        accuracy, counted = None, answers[answers["finished"].astype(bool)]
        basis = sources, tally.counted
        if self._estimated.get(test_run) != basis:
            # Someone at work may yet leave, so the estimate rests on finishers alone.
            final = predicted if len(counted) == len(answers) else _predict(inputs, counted)
            accuracy = estimate_accuracy(inputs.evidence, inputs.fold, final)
        progress = {int(str(who)): n for who, n in answers["participant_id"].value_counts().items()}

        with self._study.database.read() as connection:
            coming = responses.on_their_way(connection, test_run, progress, began, self._clock())
        allow_for(coming, entries)
        self._store(entries, test_run, edition)
        with self._study.database.write() as connection:
            if get_fact(connection, "edition") != edition:
                return True
            now = self._clock()
            changes = {"failure": "", "notices": self._notices(inputs), **self._verdict(accuracy)}
            adaptive_state.update_adaptive_state(
                connection,
                test_run,
                refitted_at=now,
                finishers=tally.finishers,
                answers=tally.answers,
                **changes,
            )
            if accuracy:
                spent = {"votes": len(counted), "cents": cents}
                adaptive_state.add_estimate(connection, test_run, **spent, **asdict(accuracy))
        self._fitted[test_run], self._estimated[test_run] = (sources, tally), basis
        return True

    def _store(self, entries: list[Entry], test_run: bool, edition: str) -> None:
        """The best first, and in parts, since every answer waits while this holds the lock."""
        for first in range(0, max(len(entries), 1), ROWS_A_WRITE):
            with self._study.database.write() as connection:
                if get_fact(connection, "edition") != edition:
                    return
                if not first:
                    connection.execute(priorities.delete().where(priorities.c.test_run == test_run))
                if part := entries[first : first + ROWS_A_WRITE]:
                    connection.execute(priorities.insert().values(test_run=test_run), part)
            time.sleep(PAUSE_SECONDS)

    def _queues(
        self, inputs: ModelInputs, answers: pd.DataFrame, predicted: HeldOutPredictions
    ) -> list[Entry]:
        design, voted = self._study.settings.design, inputs.votes_among(answers)
        abstained = answers["item_id"].drop(voted.index).to_numpy(np.intp)
        fading = AFTER_ABSTENTION ** np.bincount(abstained, minlength=len(inputs.fold))
        predicted = replace(predicted, priority=predicted.priority * fading)
        answers, evidence = voted, inputs.with_votes(voted)
        rng = np.random.default_rng([design.seed, len(answers)])
        on_gold = (answers["asked"] == Asked.GOLD).to_numpy()
        probed = evidence.votes.item[on_gold | (answers["asked"] == Asked.RANDOM).to_numpy()]
        most_votes = EXTRA_ROOM * design.votes_per_item
        queues = (
            priority_queue(evidence, inputs.fold, on_gold, predicted, most_votes, rng),
            probe_queue(evidence, probed, rng),
        )
        return [entry for rank in zip_longest(*queues) for entry in rank if entry]

    def _verdict(self, accuracy: Accuracy | None) -> dict[str, float | None]:
        target = self._study.settings.adaptive.target
        return {"met_target": target} if accuracy and accuracy.meets(target) else {}

    def _notices(self, inputs: ModelInputs) -> list[str]:
        notices, settings = list(inputs.notices), self._study.settings
        if settings.team and not settings.adaptive.target:
            return notices  # its pages lead to the blind check by themselves
        if (audited := int((inputs.fold != NONE).sum())) < MIN_AUDITED:
            stop = " and cannot stop the study" if settings.adaptive.target else ""
            notices.append(
                f"The audit has {audited} of the {MIN_AUDITED} gold items that it needs, so the "
                f"estimate is unchecked{stop}. The dashboard's blind check adds them."
            )
        if (inputs.evidence.gold != NONE).all():
            notices.append("Every item has gold, so only the audit's items have a priority.")
        return notices


def _predict(inputs: ModelInputs, answers: pd.DataFrame) -> HeldOutPredictions:
    answers = inputs.votes_among(answers)
    on_gold = (answers["asked"] == Asked.GOLD).to_numpy()
    return predict_held_out(inputs.with_votes(answers), inputs.fold, on_gold)


def _as_table(
    inputs: ModelInputs, answers: pd.DataFrame, predicted: HeldOutPredictions
) -> pd.DataFrame:
    heard = inputs.with_votes(inputs.votes_among(answers[answers["asked"] != Asked.GOLD]))
    told = replace(heard, gold=np.where(inputs.fold == NONE, heard.gold, NONE))
    return prediction_table(told, predicted.label, predicted.probability)
