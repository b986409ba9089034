"""Settings from different tables that cannot go together."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from covote.core.errors import suggestion
from covote.core.spelling import class_key
from covote.study.database.schema import ABSTENTIONS

if TYPE_CHECKING:
    from covote.study.settings import Settings


def conflicts(settings: "Settings") -> Iterator[str]:
    """A sentence for each, with its remedy."""
    design, session = settings.design, settings.session
    procedures = settings.procedures.values()
    if design.task != "classification":
        for name in ("team", "groups", "trial", "session", "class_names"):
            if name in settings.model_fields_set:
                yield f"[{name}] is for classification, not for {design.task}. Remove it."
    if settings.team:
        yield from _with_a_team(settings)
    elif not design.trials:
        yield "design.trials is 0, and only a [team] goes on without end. Give 1 or more."
    if design.adaptive and settings.groups:
        yield '[[groups]] are each balanced, so they need allocation = "balanced". Set that.'
    if design.adaptive and any(one.advice for one in procedures):
        yield (
            "an adaptive study needs votes that are independent of its models. Remove `advice`, "
            'or set allocation = "balanced".'
        )
    if design.trials and (session.break_every or 0) >= design.trials:
        yield f"`break_every` gives no break in {design.trials} trials. Lower it."
    if session.catch > design.trials:
        yield f"`catch` is more than the {design.trials} trials. Lower it."
    if not session.phones and "mobile" in settings.recruit.prolific.devices:
        yield '`phones` is false, but `devices` invites "mobile". Change one of them.'
    for name in design.classes if settings.trial.abstain else ():
        if class_key(name) in ABSTENTIONS:
            yield f"`abstain` gives the answer {name!r} already. Remove that class."
    columns = {"member": settings.team, "group": settings.groups, "catch_missed": session.catch}
    for question in settings.questions:
        if columns.get(question.name.lower()):
            yield f"participants.csv has a column {question.name!r}. Rename that question."
    yield from _with_display_names(settings)


def _with_a_team(settings: "Settings") -> Iterator[str]:
    if not settings.design.adaptive:
        yield "a [team] is asked where an answer helps most. Remove `allocation`."
    controlled = [*settings.trial.changed, *sorted(settings.session.model_fields_set - {"phones"})]
    for name in (*["groups"] * bool(settings.groups), *controlled):
        yield f"`{name}` is for an experiment, and a [team] labels at its own pace. Remove it."
    if settings.recruit.service:
        yield "a [team] comes by private links. Remove `service` under [recruit]."
    if settings.adaptive.budget_answers:
        yield "a [team] has no `budget_answers`. `trials` under [design] limits each member."
    if not settings.design.trials and (settings.pay.most or settings.questions):
        what = "[pay]" if settings.pay.most else "[[questions]]"
        yield f"{what} is for those who finish. Give each member an end, with `trials` in [design]."


def _with_display_names(settings: "Settings") -> Iterator[str]:
    classes = settings.design.classes
    for name in settings.class_names:
        if name not in classes:
            yield f"in [class_names], {name!r} is not a class.{suggestion(name, classes)}"
    shown = [class_key(settings.class_names.get(name, name)) for name in classes]
    for name in settings.class_names.values():
        if shown.count(class_key(name)) > 1:
            yield f"in [class_names], two classes are shown as {name!r}. Change one."
