"""The right answers that a study knows, by item."""

from covote.study.files import manifest
from covote.study.files.rounds import round_gold
from covote.study.folder import Study
from covote.study.settings.task import Design


def right_answers(study: Study, design: Design, items: list[str]) -> dict[str, str]:
    if design.kind.in_rounds:
        wanted = set(items)
        return {item: answer for item, answer in round_gold(study).items() if item in wanted}
    return manifest.study_gold(study.folder, design.classes, items)
