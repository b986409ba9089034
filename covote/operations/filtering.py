"""Makes a filtering study, opens its next round, and writes its results. It needs torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from covote.core.errors import InputError
from covote.core.files import output_folder
from covote.filtering.create import FilteringRecipe, create_study
from covote.filtering.methods.dataset import UNKNOWN
from covote.filtering.opening import open_round
from covote.filtering.planning import TrialList, affordable_lists, plan_round, refuse_if_ended
from covote.filtering.record import Record
from covote.filtering.results import CLASSIFIER, SOURCES, write_results
from covote.filtering.training import Trained, train
from covote.ml.backbone import Backbone
from covote.ml.defaults import BACKBONE
from covote.operations.written import Written
from covote.study.fees import Fees
from covote.study.files.origins import read_origins
from covote.study.files.rounds import ROUNDS, RoundStatus, round_name, round_status
from covote.study.folder import Study

RESULTS = ("labels.csv", "rounds.csv", "report.html")


@dataclass(frozen=True)
class NewFilteringStudy:
    classes: int
    expert_labels: int
    pool: int
    notes: list[str]


def make_filtering_study(folder: Path, recipe: FilteringRecipe) -> NewFilteringStudy:
    gathered = create_study(folder, recipe)
    pool, notes = int((gathered.labels == UNKNOWN).sum()), read_origins(folder).notes()
    return NewFilteringStudy(len(gathered.classes), len(gathered.images) - pool, pool, notes)


def status_of_rounds(study: Study, test_run: bool) -> RoundStatus:
    with study.database.read() as connection:
        return round_status(connection, test_run)


@dataclass(frozen=True)
class PendingRound:
    number: int
    questions: int
    hidden: int
    fillers: int  # asked only to make up a participant's number of trials
    places: int
    earlier_places: int
    place_cost: int  # at most, with the service's list-price fees
    _record: Record
    _trained: Trained
    _trial_lists: list[TrialList]

    @property
    def cost(self) -> int:
        return self.places * self.place_cost

    @property
    def cost_of_all_rounds(self) -> int:
        return (self.earlier_places + self.places) * self.place_cost

    def carry_out(self) -> Path:
        """Open it, and return the folder of its questions."""
        open_round(self._record, self._trained, self._trial_lists)
        return self._record.study.stimuli / ROUNDS / round_name(self.number, self._record.test_run)


@contextmanager
def proposing_round(
    study: Study, test_run: bool, device: str = "auto"
) -> Iterator[PendingRound | RoundStatus]:
    """Yield the open round's status while it lacks finishers. `Ended` says why none follows."""
    with study.database.exclusive_lock("filtering"):
        record = Record.read(study, test_run)
        status, settings, pay = record.round_status, study.settings.filter, study.settings.pay
        if status.waiting:
            yield status
            return
        refuse_if_ended(record)
        cost = Fees.listed(study.settings.recruit.service).cost(pay.most, pay.finished)
        affordable = affordable_lists(record, cost)
        backbone = Backbone(settings.model, device)
        if settings.explanation != "none" and not backbone.has_maps:
            raise InputError(
                f'{backbone.name} gives no explanations. In study.toml, set explanation = "none", '
                f'or choose a model such as "{BACKBONE}".'
            )
        # `evidence` proposes from several heads, so only its final classifier is fine-tuned.
        epochs = settings.fine_tune_epochs if settings.method == "paper" else 0
        with train(record, backbone, epochs) as trained:
            trial_lists = plan_round(record, trained, affordable)
            pictures = [question.picture for asked in trial_lists for question in asked]
            yield PendingRound(
                number=status.rounds + 1,
                questions=len(pictures),
                hidden=int((record.labels[pictures] != UNKNOWN).sum()),
                fillers=sum(question.filler for asked in trial_lists for question in asked),
                places=len(trial_lists) * study.settings.design.votes_per_item,
                earlier_places=status.places,
                place_cost=cost,
                _record=record,
                _trained=trained,
                _trial_lists=trial_lists,
            )


def write_filtered(study: Study, out: Path, test_run: bool, device: str = "auto") -> Written:
    with output_folder(out, RESULTS) as draft:
        record = Record.read(study, test_run)
        last = write_results(record, Backbone(study.settings.filter.model, device), draft).iloc[-1]
    findings = []
    if record.simulated:
        findings.append("SIMULATED DATA. The answers come from simulated participants.")
    if record.answers.empty:
        hint = "" if test_run else " Add --test-runs to use a rehearsal's."
        findings.append(f"There are no counted answers, so the model had the experts' alone.{hint}")
    findings.append(
        f"Labels: {', '.join(f'{int(last[source]):,} {source}' for source in SOURCES)}."
    )
    findings += [record.round_status.unfinished] if record.round_status.waiting else []
    findings += read_origins(study.folder).notes()
    return Written([*RESULTS, f"{CLASSIFIER}/"], findings)
