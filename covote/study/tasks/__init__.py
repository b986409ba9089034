"""The kinds of question that a study can ask. Each has a screen of its name in the web app."""

from covote.study.folder import Study
from covote.study.settings.task import Design
from covote.study.tasks.classification import Classification
from covote.study.tasks.filtering import Filtering
from covote.study.tasks.interface import Task

TASKS: dict[str, type[Task]] = {"classification": Classification, "filtering": Filtering}


def task_of(study: Study, design: Design | None = None) -> Task:
    """By the design in `study.toml`, unless the stored one is given."""
    design = design or study.settings.design
    return TASKS[design.task](study, design)
