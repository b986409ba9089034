"""Which columns of a table of scores are classes."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import combinations

import numpy as np

from covote.aggregation.evidence import Floats
from covote.aggregation.reading.classes import Vocabulary
from covote.aggregation.reading.headers import is_unnamed, names_no_answers, names_truth, words
from covote.aggregation.reading.names import as_name
from covote.aggregation.reading.table import Table
from covote.core.errors import InputError, some

SUM_TOLERANCE = 0.02  # Rounded probabilities add up to about 1.
MAX_INSPECTED_ROWS = 5_000
MAX_SEARCHED_COLUMNS = 12
MAX_LOST_WINS = 10  # Rows whose top score may be in a column that is left out, with a note.

_SCORE = r"(?:p|pr|probs?|probas?|probability|probabilities|scores?|softmax|logits?|conf|class)"
# As in p_cat, P(cat), probs.cat, resnet_logit_cat, p0, cat_prob and "cat (%)".
_AFFIXED = (
    re.compile(rf"(?i)((?:.*[\W_])??{_SCORE}(?:[_.: (\[]+|(?=\d)))(.+?)([)\]]?)"),
    re.compile(rf"(?i)()(.+?)([_.: ]+{_SCORE}| ?\(?%\)?)"),
)
_SUMMARY = re.compile(r"\b(entropy|max|top|margin|uncertainty|loss|priority|votes|epoch|score)\b")


def possible_classes(headers: Iterable[object]) -> list[str]:
    """Return every class that the headers could be naming."""
    names = list(map(as_name, headers))
    affixed = (pattern.fullmatch(name) for name in names for pattern in _AFFIXED)
    return names + [found[2] for found in affixed if found]


def class_names(headers: Iterable[str], known: Vocabulary) -> dict[str, str]:
    """Return the class that each column would stand for: its header, less a shared affix."""
    bare = {header: as_name(header) for header in headers}
    readings: dict[tuple[str, str], dict[str, str]] = {}
    for header, name in bare.items():
        for found in filter(None, (pattern.fullmatch(name) for pattern in _AFFIXED)):
            readings.setdefault((found[1].casefold(), found[3].casefold()), {})[header] = found[2]

    def fit(names: Mapping[str, str]) -> int:
        if not len(known):  # Only the headers can speak, and an affix needs two classes.
            return len(names) if names is not bare and len(names) > 1 else 0
        return sum(name in known for name in names.values())

    best = max([bare, *readings.values()], key=fit)
    ties = [names for names in readings.values() if fit(names) == fit(best)]
    if best is bare or len(ties) == 1:
        return best
    # Probabilities beside their logits are one model. Anything else is several.
    plain = [names for names in ties if not are_logits(names)]
    return plain[0] if len(plain) == 1 else {h: n for names in ties for h, n in names.items()}


def prefixed_names(
    headers: Iterable[str], known: Vocabulary, numbers: Callable[[str], Floats]
) -> dict[str, str]:
    """Any prefix will do, as in `resnet_cat` or `X0`, if the columns that share it sum to 1."""
    readings: dict[str, dict[str, str]] = {}
    for header in headers:
        name = as_name(header)
        for cut in re.finditer(r"(?<=[\W_])(?=\w)|(?<=[A-Za-z])(?=\d)", name):
            readings.setdefault(name[: cut.start()], {})[header] = name[cut.start() :]
    found: dict[str, str] = {}
    for prefix, names in readings.items():
        if sum(name in known for name in names.values()) > 1 and not names_truth(prefix):
            sums = sum(np.nan_to_num(numbers(header)) for header in names)
            found |= names if np.allclose(sums, 1, atol=SUM_TOLERANCE) else {}
    return found


def are_logits(names: Mapping[str, str]) -> bool:
    return all(
        "logit" in str(header).casefold().replace(name.casefold(), "")
        for header, name in names.items()
    )


def class_columns(
    table: Table, names: Mapping[str, str], numbers: Mapping[str, Floats], known: Vocabulary
) -> list[str]:
    """Tell a class that nobody chose from a column of notes, row numbers, timings or summaries."""
    top = {header: numbers[header][:MAX_INSPECTED_ROWS] for header in names}
    chosen = [header for header, name in names.items() if name in known]
    unchosen = [
        header
        for header, name in names.items()
        if name not in known and not is_unnamed(header) and np.isfinite(top[header]).any()
    ]
    is_affixed = any(name != as_name(header) for header, name in names.items())
    likely = [header for header in unchosen if not _names_a_summary(names[header])]
    if (added := _completing(chosen, likely, unchosen, top)) is None:
        added = likely if is_affixed else _undecided(table, chosen, likely, numbers)
    kept = {*chosen, *added}
    classes = [header for header in names if header in kept]
    times = Counter(known.key(names[header]) for header in classes)
    if twice := [header for header in classes if times[known.key(names[header])] > 1]:
        raise InputError(
            f"{table.source} has several columns for one class ({some(twice, 4)}). Keep one "
            "model's, or give each model its own rows and a column named 'model'."
        )
    return classes


def _names_a_summary(header: str) -> bool:
    return bool(_SUMMARY.search(words(header))) or names_no_answers(header)


@np.errstate(invalid="ignore", over="ignore")  # An infinite score is refused later.
def _completing(
    chosen: list[str], likely: list[str], unchosen: list[str], top: Mapping[str, Floats]
) -> list[str] | None:
    """Return the most columns with which the rows sum to 1, or to 100, if any do."""
    rows = len(next(iter(top.values()), ()))

    def total(headers: Iterable[str]) -> Floats:
        return sum((top[header] for header in headers), np.zeros(rows))

    base = total(chosen)
    tolerance = max(SUM_TOLERANCE, 0.005 * np.sqrt(len(top)))
    for whole in (1, 100):
        room = whole * (1 + 2 * tolerance) - base
        fits = [h for h in unchosen if not ((top[h] < 0) | (top[h] > room)).any()]
        usual = [header for header in fits if header in likely]
        left_out = (1, 2) if len(usual) <= MAX_SEARCHED_COLUMNS else (1,)
        fewer = (
            [h for h in usual if h not in out] for n in left_out for out in combinations(usual, n)
        )
        for headers in (usual, fits, *fewer, []):
            errors = np.abs((base + total(headers)) / whole - 1)
            if (errors > tolerance).mean() <= 0.01 and np.isfinite(errors).any():
                return headers
    return None


def _undecided(
    table: Table, chosen: list[str], likely: list[str], numbers: Mapping[str, Floats]
) -> list[str]:
    """Where no sum decides, a column is left out, unless that would change what the model says."""
    if not chosen:
        return likely
    values = [numbers[header] for header in chosen]
    best, sums = np.maximum.reduce(values), np.asarray(sum(values))
    if (sums == 0).any():
        return likely
    if len(sums) > 1 and np.allclose(sums, sums[0], rtol=SUM_TOLERANCE, atol=0):
        return []
    alike = [header for header in likely if best.max() > 1 or numbers[header].max() <= 1]
    if winners := [header for header in alike if (numbers[header] > best).sum() > MAX_LOST_WINS]:
        raise InputError(
            f"{table.source}: nobody chose {some(winners)}, and the rows do not sum to 1 with or "
            f"without it. Add {table.as_class(*map(as_name, alike[:20]))} if it is a class, "
            "or else remove the column."
        )
    return []
