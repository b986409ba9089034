"""What a column's name says about the role that it plays."""

import re
from functools import lru_cache

from covote.core.tables import column_key

# For each role, groups of names. An earlier group wins over a later one.
HEADERS = {
    "item": (
        "item",
        "item_id task task_id unit_id",
        "image image_id image_name image_url file filename file_name stimulus example example_id",
        "img img_id image_path image_file file_path path url picture photo stim "
        "stimulus_id external_id subject_ids",
        "id",
    ),
    "worker": (
        "worker",
        "worker_id annotator annotator_id",
        "rater rater_id labeler labeller coder performer participant participant_id user user_id "
        "user_name reader observer judge respondent contributor volunteer assignee "
        "created_by completed_by",
        "subject subject_id subj person prolific_pid",
    ),
    "label": ("label", "answer response vote annotation annotations choice", "class category"),
    "confidence": ("confidence", "certainty"),
    "condition": ("condition",),
    "image": ("image",),
    "counted": ("counted",),
    "chosen": ("chosen",),
    "model": ("model", "model_name"),
    "prediction": ("prediction pred predicted model_pred",),
    "group": ("group", "arm treatment"),
    "time": ("choice_ms", "rt rt_ms response_time response_ms reaction_time latency"),
    "truth": ("true_label gold_label truth ground_truth", "label", "gold", "class category"),
}
PERSON = r"(worker|annotator|rater|labell?er|coder|participant|user|reader|observer|respondent)"
_ID = r"( (ids?|name|number|no|code|email|private|public))*"
_ANSWER = r"(label|answer|response|resp|vote|annotation|choice|classification|judge?ment|decision)"
_TRUE = r"(true|truth|gold|golden|gt|correct|expected|actual|target|reference)"
# Longer names, as words, with their place between the groups.
_PHRASES = {
    "item": (3.5, r"(.* )?(item|image|img|picture|photo|stimulus|stim|file) (id|name|url|path)"),
    "worker": (2.5, rf"(.* )?{PERSON}{_ID}"),
    "label": (1.5, rf"([^\d]* )?{_ANSWER}"),
    "prediction": (0.5, r"(pred|predicted|model|top ?1?) (label|class|prediction)|y pred"),
    "time": (1.5, r"(rt|(response|reaction) time)( in)? (ms|msec|milliseconds|s|sec|seconds)"),
    "truth": (0.5, rf"({_TRUE}|expert|verified) (class|category|result|{_ANSWER})|y true"),
}
# Words that mark a column as something other than a person's answers.
_NO_ANSWERS = re.compile(
    rf"\b({_TRUE}|model|pred|predicted|prediction|prob|probability|majority|consensus|final"
    r"|agreement|conf|confidence|certainty|notes?|comments?|feedback|time|timestamp|date|duration"
    r"|rt|ms|seconds|count|total|age|gender|sex|consent|status|finished|progress|trial|block|fold"
    r"|split|batch|index|order|accuracy|attention|difficulty|mean|average|median|mode|sum|sd|std"
    r"|agree|adjudicated)\b"
)
_UNNAMED = re.compile(r"column \d+|Unnamed: \d+")


def words(header: object) -> str:
    """Return "assignment worker id" for `ASSIGNMENT:worker_id` or `assignmentWorkerId`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z\d])|(?<=\d)(?=[A-Za-z])", " ", str(header))
    return " ".join(re.findall(r"[^\W_]+", spaced)).casefold()


@lru_cache(maxsize=16_384)
def rank(header: str, role: str) -> float | None:
    """Say how plainly a header names a role, from 0 for its own name, or None if it does not."""
    if (group := _GROUPS[role].get(column_key(header))) is not None:
        return group
    place, phrase = _PHRASES.get(role, (None, None))
    misleading = role in ("worker", "label") and names_no_answers(header)
    return place if phrase and re.fullmatch(phrase, words(header)) and not misleading else None


def is_vague(header: object, role: str) -> bool:
    """`id`, `subject` and `category` are as often something else."""
    return rank(str(header), role) == len(HEADERS[role]) - 1


def names_no_answers(header: object) -> bool:
    """Say whether a header speaks of truth, a model, timing or other bookkeeping."""
    return bool(_NO_ANSWERS.search(words(header)))


def names_truth(header: object) -> bool:
    return bool(re.search(rf"\b{_TRUE}\b", words(header)))


def is_unnamed(header: object) -> bool:
    return bool(_UNNAMED.fullmatch(str(header)))


def known_headers(*roles: str) -> list[str]:
    """Return every header that the roles go by."""
    return [name for role in roles for group in HEADERS[role] for name in group.split()]


_GROUPS = {
    role: {column_key(name): at for at, group in enumerate(groups) for name in group.split()}
    for role, groups in HEADERS.items()
}
