"""`methods.md`: a paragraph for a paper, from what was stored and not from what was planned."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version

import pandas as pd
from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Text, cast, select

from covote.core.errors import counted, some
from covote.core.money import money
from covote.core.no_answers import TIMEOUT
from covote.study.allocation.counting import SURPLUS
from covote.study.database.schema import ABSTENTIONS, SLIDER_TOP, Stage, participants
from covote.study.export import Collected
from covote.study.folder import Study
from covote.study.settings.language import english_name
from covote.study.settings.procedure import Procedure
from covote.study.terms import Terms

MAX_LISTED = 20
_TERMS = TypeAdapter(Terms)
_RATINGS = {
    "levels": "rated their confidence as low, medium or high",
    "slider": f"rated their confidence on a slider from 0 to {SLIDER_TOP}",
}
_STOPPED = {
    Stage.ARRIVED: "did not answer the consent form",
    Stage.DECLINED: "declined",
    Stage.CONSENTED: "did not begin the trials",
    Stage.FAILED: "failed the comprehension check",
    Stage.WORKING: "had not finished",
    Stage.WITHDRAWN: "withdrew",
}


def methods(study: Study, collected: Collected, simulated_scores: Sequence[str]) -> str:
    """Return Markdown. `simulated_scores` names the score files that hold no real output."""
    warnings = [f"The scores from {name} are simulated." for name in simulated_scores]
    if collected.simulated:
        warnings.insert(0, "No real person took part, and nobody was paid.")
    sentences = [
        *_people(study, collected),
        *_pay(study, collected),
        *_design(collected),
        *_procedure(study, collected),
        *_answers(collected),
        f"The data were collected with Covote, and exported with version {version('covote')}.",
    ]
    label = f"**Simulated data.** {_plain(' '.join(warnings))} " if warnings else ""
    return label + _plain(" ".join(sentences))


def _plain(text: str) -> str:
    """Users' names for things stay text."""
    return re.sub(r"([\\`*_<>\[\]&~$])", r"\\\1", " ".join(text.split()))


def _listed(parts: Iterable[str]) -> str:
    *first, last = parts
    return f"{', '.join(first)} and {last}" if first else last


def _span(values: pd.Series) -> str:
    low, high = int(values.min()), int(values.max())
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def _were(number: int) -> str:
    return f"{number:,} {'was' if number == 1 else 'were'}"


def _people(study: Study, collected: Collected) -> Iterator[str]:
    people, launch = collected.participants, study.launch()
    if people.empty:
        yield "Nobody has taken part yet."
        return
    how = ""
    if collected.experiment.by_team:
        how = " as members of a team"
    elif launch and launch.by_service and not collected.simulated:
        how = f" through {launch.venue.capitalize()}"
    arrived = counted(len(people), "person", "people")
    yield f"{arrived} opened the study in a web browser{how}."
    if lost := list(_losses(people[people["counted"] == 0])):
        yield f"Of these, {_listed(lost)}."
    kept = people[people["counted"] == 1]
    said = f"The sample is {counted(len(kept), 'participant')}"
    if collected.experiment.has_groups:
        sizes = kept["group"].value_counts()
        groups = (f"{sizes.get(name, 0):,} in “{name}”" for name in collected.experiment.procedures)
        said += f", who were assigned to groups at random: {_listed(groups)}"
    yield f"{said}."
    if len(days := collected.votes["answered_at"].dropna().str[:10]):
        first, last = days.min(), days.max()
        yield f"Answers were given {f'on {first}' if first == last else f'from {first} to {last}'}."
    if kept["minutes"].notna().any():
        yield f"Participants took a median of {kept['minutes'].median():.1f} minutes."


def _losses(lost: pd.DataFrame) -> Iterator[str]:
    """Each person is named once, by why they do not count."""
    stages = lost.loc[lost["reason"].isin(["unfinished", "withdrawn"]), "stage"].value_counts()
    yield from (f"{stages[stage]:,} {did}" for stage, did in _STOPPED.items() if stage in stages)
    if len(reasons := lost.loc[lost["reason"] == "excluded", "excluded_for"]):
        each = (f"{number:,} for “{why}”" for why, number in reasons.value_counts().items())
        yield f"{_were(len(reasons))} excluded ({some(each, MAX_LISTED)})"
    if late := int((lost["reason"] == SURPLUS).sum()):
        yield f"{late:,} finished after their place had gone to someone else"


def _terms_of(study: Study, people: Iterable[int]) -> list[Terms]:
    """A damaged record is passed over, since it must not stop an export."""
    with study.database.read() as connection:
        query = select(participants.c.id, cast(participants.c.terms, Text))
        stored = dict(connection.execute(query).all())
    terms = []
    for person in people:
        with suppress(ValidationError):
            terms.append(_TERMS.validate_json(stored.get(person) or ""))
    return terms


def _pay(study: Study, collected: Collected) -> Iterator[str]:
    """Pay is what people were shown at consent, which later settings do not change."""
    people, recruit, launch = collected.participants, study.settings.recruit, study.launch()
    terms = _terms_of(study, people.index[people["counted"] == 1])
    if not terms:
        return

    def sums(cents: Iterable[int]) -> str:
        ordered = sorted(set(cents))
        ends = dict.fromkeys([ordered[0], ordered[-1]])
        return " to ".join(money(end, terms[0].currency) for end in ends)

    parts = []
    if recruit.site_rewards and not collected.experiment.by_team:
        reward = "credit" if recruit.links.rewarded == "credit" else "pay"
        parts.append(f"{reward} from the site that recruited them")
    elif any(one.finished for one in terms):
        parts.append(f"{sums(one.finished for one in terms)} for finishing")
    if any(one.accuracy_bonus for one in terms):
        bonus = sums(one.accuracy_bonus for one in terms)
        parts.append(f"a bonus of up to {bonus} in proportion to their accuracy")
    yield f"They were offered {_listed(parts) if parts else 'no pay'}."
    if any(one.failed_check for one in terms) and (people["stage"] == Stage.FAILED).any():
        yield f"The offer for failing the check was {sums(one.failed_check for one in terms)}."
    if launch and launch.raised_reward and not collected.simulated:
        yield f"The reward was later raised to {money(launch.raised_reward, launch.currency)}."


def _design(collected: Collected) -> Iterator[str]:
    design, items = collected.design, collected.items
    classes = (
        f"{counted(len(design.classes), 'class', 'classes')} ({some(design.classes, MAX_LISTED)})"
    )
    if "proposal" in collected.votes:
        yield f"There were {counted(len(items), 'question')} about pictures of {classes}."
    else:
        said = f"The stimuli were {counted(items['image'].nunique(), 'picture')} of {classes}"
        if conditions := sorted(set(items["condition"]) - {""}, key=lambda name: (len(name), name)):
            said += (
                f", each under {counted(len(conditions), 'condition')} "
                f"({some(conditions, MAX_LISTED)}), which makes {counted(len(items), 'item')}"
            )
        yield f"{said}."
    if design.adaptive:
        yield "Items were dealt adaptively, mostly where another answer was expected to help most."


def _procedure(study: Study, collected: Collected) -> Iterator[str]:
    experiment, check = collected.experiment, study.settings.check
    session, common = experiment.session, experiment.common
    if collected.participants["check_attempts"].any():
        yield (
            f"A comprehension check required {check.needed} of {counted(check.pictures, 'answer')} "
            f"to be right, within {counted(check.attempts, 'attempt')}."
        )
    task = "chose the picture's class"
    if "proposal" in collected.votes:
        task = "judged whether a picture belonged to a proposed class, given examples of it"
    if common.abstain:
        task += f" (or answered “{ABSTENTIONS[0]}” or “{ABSTENTIONS[1]}”)"
    if collected.task.rated and common.confidence in _RATINGS:
        task += f" and {_RATINGS[common.confidence]}"
    yield f"On each trial, participants {task}."
    for name, procedure in experiment.procedures.items():
        shown = "; ".join(_presentation(procedure))
        yield f"In the group “{name}”, {shown}." if name else f"{shown[0].upper()}{shown[1:]}."
    if session.practice:
        yield f"The session began with {counted(session.practice, 'practice trial')}, not analysed."
    if session.break_every:
        yield f"A break was offered after every {counted(session.break_every, 'trial')}."
    if session.catch:
        misses = f"more than {session.catch_misses}" if session.catch_misses else "any"
        yield (
            f"By a rule fixed in advance, whoever got {misses} of "
            f"{counted(session.catch, 'catch trial')} wrong was excluded, with their pay unchanged."
        )
    if (language := study.settings.language) != "en":
        yield f"The pages were in {english_name(language)}."
    if not session.phones:
        yield "Phones were not admitted."


def _presentation(procedure: Procedure) -> Iterator[str]:
    if procedure.exposure_ms:
        shown = f"the picture was shown for {procedure.exposure_ms:,} ms"
    else:
        shown = "the picture stayed until the answer"
    if procedure.fixation_ms:
        shown = f"after a fixation cross of {procedure.fixation_ms:,} ms {shown}"
    if procedure.mask_ms:
        shown += f", followed by a 1/f mask of {procedure.mask_ms:,} ms"
    yield shown
    if procedure.size_px:
        yield f"its longer side was set to {procedure.size_px:,} CSS pixels"
    if procedure.zoom:
        yield "it could be enlarged"
    if procedure.deadline_ms:
        yield f"the answer was due within {procedure.deadline_ms:,} ms of its onset"
    if procedure.advice:
        advice = f"the most probable class of the model {procedure.advisor}"
        advice += ", with its probability" if procedure.advice_probability else ""
        if procedure.advice == "before":
            yield f"before answering, participants saw {advice}"
        else:
            yield f"participants then saw {advice}, and answered again"
    if procedure.feedback:
        yield "feedback followed each trial"


def _answers(collected: Collected) -> Iterator[str]:
    votes, experiment = collected.votes, collected.experiment
    trials = votes[votes["reason"].isin(["", TIMEOUT])]
    if trials.empty:
        return
    grouped = trials["group"] if experiment.has_groups else pd.Series("", trials.index)
    each = pd.crosstab(trials["item"], grouped).reindex(
        index=collected.items["name"], columns=list(experiment.procedures), fill_value=0
    )
    yield (
        f"The data hold {counted(len(trials), 'trial')}: {_span(trials['worker'].value_counts())} "
        f"for each participant, and {_span(pd.Series(each.to_numpy().ravel()))} for each item"
        f"{' in each group' * experiment.has_groups}."
    )
    sample = votes["worker"].isin(collected.participants.query("counted == 1")["worker"])
    if surplus := int((votes["reason"][sample] == SURPLUS).sum()):
        yield f"Of their further answers, {_were(surplus)} beyond an item's quota and left out."
    if late := int((trials["reason"] == TIMEOUT).sum()):
        yield f"The deadline was missed on {counted(late, 'trial')}."
    for name, procedure in experiment.procedures.items():
        if procedure.exposure_ms and len(
            measured := trials["exposure_ms"][grouped == name].dropna()
        ):
            low, middle, high = measured.quantile([0.025, 0.5, 0.975])
            yield (
                f"The measured exposure{f' in “{name}”' * bool(name)} had a median of "
                f"{middle:,.0f} ms, and 95% lay from {low:,.0f} to {high:,.0f} ms."
            )
    if len(sizes := trials["size_px"].dropna()):
        yield f"On screen, the median picture was {sizes.median():,.0f} CSS pixels long."
