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
from covote.study.history import Served, served_at
from covote.study.settings.language import english_name
from covote.study.settings.procedure import Procedure
from covote.study.settings.recruit import SERVICE_NAMES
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
    Stage.WITHDRAWN: "withdrew or had their data erased",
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
        *_conditions(study, collected),
        *_procedure(collected),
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


def _sample(collected: Collected) -> pd.DataFrame:
    """A team's member counts before they have answered, but is not yet a participant."""
    people = collected.participants
    return people[(people["counted"] == 1) & (people["answers"] > 0)]


def _people(study: Study, collected: Collected) -> Iterator[str]:
    people, kept, launch = collected.participants, _sample(collected), study.launch()
    if people.empty:
        yield "Nobody has taken part yet."
        return
    lost = people.drop(kept.index)
    if collected.experiment.by_team:
        size = counted(len(people), "person", "people")
        yield f"A team of {size} was asked to take part, in a web browser."
        idle = lost["reason"].isin(["", "unfinished"]) & (lost["stage"] != Stage.FAILED)
        losses = [*[f"{idle.sum():,} gave no answer"] * bool(idle.any()), *_losses(lost[~idle])]
    else:
        how = ""
        if launch and launch.by_service and not collected.simulated:
            how = f" through {SERVICE_NAMES[launch.venue]}"
        arrived = counted(len(people), "person", "people")
        yield f"{arrived} opened the study in a web browser{how} and got a place."
        losses = list(_losses(lost))
    if losses:
        yield f"Of these, {_listed(losses)}."
    said = f"The sample is {counted(len(kept), 'participant')}"
    if collected.experiment.has_groups:
        sizes = kept["group"].value_counts()
        groups = (f"{sizes.get(name, 0):,} in “{name}”" for name in collected.experiment.procedures)
        yield f"{said}, who were assigned to groups at random: {_listed(groups)}."
        yield "Assignment was in blocks, and a dropout's replacement joined the same group."
    else:
        yield f"{said}."
    votes = collected.votes
    if len(days := votes["answered_at"][votes["worker"].isin(kept["worker"])].dropna().str[:10]):
        first, last = days.min(), days.max()
        yield f"Answers were given {f'on {first}' if first == last else f'from {first} to {last}'}."
    if kept["minutes"].notna().any():
        median = kept["minutes"].median()
        yield f"Participants took a median of {median:.1f} minutes, from consent to last answer."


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
    terms = _terms_of(study, _sample(collected).index)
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
    if collected.task.adds_items:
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
    elif not collected.task.adds_items:
        evenly = ", with each condition equally often" * (items["condition"].nunique() > 1)
        yield (
            f"Each participant was dealt {counted(design.trials, 'different picture')} in a random "
            f"order{evenly}."
        )


def _conditions(study: Study, collected: Collected) -> Iterator[str]:
    """The check and the language, which may have changed since people took part."""
    people = collected.participants

    def met_by(whom: pd.DataFrame) -> list[Served]:
        with study.database.read() as connection:
            query = select(participants.c.id, participants.c.consented_at)
            times = pd.Series(dict(connection.execute(query).all()), dtype=object)
            known = pd.to_numeric(times.reindex(whom.index), errors="coerce").dropna()
            return served_at(connection, study.settings, known.tolist())

    rules = dict.fromkeys(
        f"{check.needed} of {counted(check.pictures, 'answer')} to be right, within "
        f"{counted(check.attempts, 'attempt')}"
        for check in (one.check for one in met_by(people[people["check_attempts"] > 0]))
        if check.enabled
    )
    if rules:
        yield f"A comprehension check required {', and later '.join(rules)}."
        if unchecked := int((_sample(collected)["check_attempts"] == 0).sum()):
            yield f"Of the sample, {unchecked:,} took part while there was no check."
    languages = dict.fromkeys(english_name(one.language) for one in met_by(_sample(collected)))
    if set(languages) - {"English"}:
        yield f"The pages were in {', and later in '.join(languages)}."


def _procedure(collected: Collected) -> Iterator[str]:
    experiment, task = collected.experiment, collected.task.activity
    session, common = experiment.session, experiment.common
    if common.abstain:
        task += f" (or answered “{ABSTENTIONS[0]}” or “{ABSTENTIONS[1]}”)"
    if collected.task.rated and common.confidence in _RATINGS:
        task += f" and {_RATINGS[common.confidence]}"
    yield f"On each trial, participants {task}."
    if experiment.by_team:
        yield "They could take answers back."
    for name, procedure in experiment.procedures.items():
        shown = "; ".join(_presentation(procedure))
        yield f"In the group “{name}”, {shown}." if name else f"{shown[0].upper()}{shown[1:]}."
    if session.practice:
        practice = counted(session.practice, "practice trial")
        yield f"The session began with {practice} with feedback, whose answers were not stored."
    if session.break_every:
        yield f"A break was offered after every {counted(session.break_every, 'trial')}."
    if session.catch:
        misses = f"more than {session.catch_misses}" if session.catch_misses else "any"
        yield (
            f"By a rule fixed in advance, whoever got {misses} of "
            f"{counted(session.catch, 'catch trial')} wrong was excluded, with their pay unchanged."
        )
        sample = _sample(collected)
        if spared := int((sample["catch_missed"] > (session.catch_misses or 0)).sum()):
            yield f"Of those who broke that rule, {_were(spared)} later counted all the same."
        if any(one.sets_catch_trials_apart for one in experiment.procedures.values()):
            yield "Catch trials had no limit of time, advice or feedback."
    if not session.phones:
        yield "Phones were not admitted."


def _presentation(procedure: Procedure) -> Iterator[str]:
    if procedure.exposure_ms:
        shown = f"the picture was shown for {procedure.exposure_ms:,} ms"
    else:
        shown = "the picture stayed until the answer" + " or the deadline" * bool(
            procedure.deadline_ms
        )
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
        yield f"the class was due within {procedure.deadline_ms:,} ms of the picture's onset"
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
    sample = votes["worker"].isin(_sample(collected)["worker"])
    if surplus := int((votes["reason"][sample] == SURPLUS).sum()):
        yield f"Of their further answers, {_were(surplus)} beyond an item's quota and left out."
    if late := int((trials["reason"] == TIMEOUT).sum()):
        yield f"The deadline was missed on {counted(late, 'trial')}."
    for name, procedure in experiment.procedures.items():
        theirs, where = trials[grouped == name], f" in “{name}”" * bool(name)
        if procedure.exposure_ms and len(measured := theirs["exposure_ms"].dropna()):
            low, middle, high = measured.quantile([0.025, 0.5, 0.975])
            yield (
                f"The measured exposure{where} had a median of {middle:,.0f} ms, and 95% lay from "
                f"{low:,.0f} to {high:,.0f} ms."
            )
    sizes = trials["size_px"].groupby(grouped).median().dropna().round()
    if len(sizes):
        by_group = (f"{size:,.0f} in “{name}”" for name, size in sizes.items())
        size = _listed(by_group) if sizes.nunique() > 1 else f"{sizes.iloc[0]:,.0f}"
        yield f"The median of the pictures' longer side on screen, in CSS pixels, was {size}."
