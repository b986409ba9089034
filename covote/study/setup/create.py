"""Makes a study's folder: from pictures, or as a copy of another study."""

import json
import logging
import secrets
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PrefixLoader
from pydantic import ValidationError
from sqlalchemy import func, select

from covote.core.errors import InputError, counted, some
from covote.core.files import new_folder
from covote.core.spelling import class_key
from covote.study.allocation.balance import BalancePlan, default_trials
from covote.study.database import set_fact
from covote.study.database.schema import ABSTENTIONS, barred, participants
from covote.study.database.sqlite import SQLite
from covote.study.database.upgrade import migrate
from covote.study.design import plan_for, sync_design
from covote.study.files import manifest
from covote.study.files.examples import EXAMPLES
from covote.study.files.origins import IN_CHECK, source_path
from covote.study.folder import TEXTS, Study
from covote.study.settings import explain
from covote.study.settings.pay import fair_pay
from covote.study.settings.server import copy_without_database
from covote.study.settings.team import Team
from covote.study.setup import selection, sources
from covote.study.setup.inspection import Inspected, Inspector, vet
from covote.study.setup.lineage import LINEAGE, lineage_of_copy
from covote.study.setup.selection import LeftOut, Selection
from covote.study.setup.sources import SourcePicture
from covote.study.setup.stimuli import (
    staging,
    write_left_out,
    write_listings,
    write_practice,
    write_stimuli,
)
from covote.study.tasks import task_of

STARTERS = Path(__file__).with_name("starters")
SECONDS_A_TRIAL = 7
MAX_TITLE_NAME = 60
PICTURE_FOLDER = "picture folder"  # the fact that says where a team's first pictures came from
UNREAD = "unread pictures"  # and the one that says that some of them have yet to be read

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    """The arguments of `covote init`."""

    images: Path | None = None
    unlabelled: Path | None = None
    stimuli: Path | None = None
    classes: list[str] | None = None
    gold: Path | None = None
    practice: Path | None = None
    check: bool = True
    noise: list[int] = field(default_factory=list)
    per_class: int | None = None
    trials: int | None = None
    votes_per_item: int = 6
    seed: int = 0
    pay: str | None = None  # by default, a fair sum for the study's length
    crop: bool = False
    allow_blank: bool = False
    team: list[str] | None = None
    at_first: int | None = None  # so many pictures of a team's; `add_pictures` takes the rest

    def __post_init__(self) -> None:
        if not (self.images or self.unlabelled or self.stimuli):
            raise InputError("Say where the pictures are: --images, --unlabelled or --stimuli.")
        if self.stimuli and (self.images or self.unlabelled or self.noise or self.crop):
            raise InputError(
                "--stimuli keep their pixels. Drop --images, --unlabelled, --noise, --crop."
            )
        if self.unlabelled and not (self.classes or self.images):
            raise InputError("--unlabelled needs the possible answers, such as --classes cat,dog.")
        if self.gold and not self.unlabelled:
            raise InputError("--gold labels the pictures of --unlabelled. Give both, or neither.")
        if self.per_class and self.unlabelled:
            raise InputError("--per-class cannot choose among --unlabelled pictures. Drop it.")
        if self.practice and not self.check:
            raise InputError("--practice is for the check, which --no-check drops. Choose one.")
        if self.team is not None:
            if not self.unlabelled or self.noise:
                raise InputError("--team labels the pictures of --unlabelled, without --noise.")
            _check_team(self.team, self.classes or [])

    @property
    def has_check(self) -> bool:
        """The comprehension check needs pictures of known class, and a team must ask for it."""
        known = self.team is None and (self.images or self.stimuli or self.gold)
        return self.check and bool(self.practice or known)


def _check_team(members: list[str], classes: list[str]) -> None:
    try:
        Team(members=members)
    except ValidationError as error:
        raise InputError(f"--team: {explain(error)[0].removeprefix('in [members], ')}") from None
    for name in classes:
        if class_key(name) in ABSTENTIONS:
            raise InputError(f"A team always has the answer {name!r}. Take it out of --classes.")


def create_study(folder: Path, recipe: Recipe) -> BalancePlan:
    candidates, classes = _gather(recipe)
    with new_folder(folder) as draft:
        plan = _write_pictures(draft, recipe, candidates, classes)
        _write_settings(draft, replace(recipe, check=recipe.has_check), plan, classes)
        facts = {"worker_key": secrets.token_hex(32)}
        if recipe.team and recipe.unlabelled:
            facts[PICTURE_FOLDER] = source_path(recipe.unlabelled)
        if recipe.at_first:
            facts[UNREAD] = "yes"
        start_database(draft, facts, set())
    return plan


def _write_settings(folder: Path, recipe: Recipe, plan: BalancePlan, classes: list[str]) -> None:
    literal = partial(json.dumps, ensure_ascii=False)
    values: dict[str, object] = {"recipe": recipe, "classes": literal(classes)}
    if recipe.team and recipe.unlabelled:
        title = f"Labelling {Path(source_path(recipe.unlabelled)).name[:MAX_TITLE_NAME]}"
        values |= {"members": literal(recipe.team), "title": literal(title)}
        write_starters(folder, STARTERS / "team", (), **values)
    else:
        pay = recipe.pay or fair_pay(plan.trials, SECONDS_A_TRIAL)
        write_starters(
            folder, STARTERS, TEXTS, plan=plan, pay=pay, seconds=SECONDS_A_TRIAL, **values
        )


def _write_pictures(
    folder: Path, recipe: Recipe, candidates: list[SourcePicture], classes: list[str]
) -> BalancePlan:
    rng, own_practice = np.random.default_rng(recipe.seed), []
    if recipe.practice:
        folders = sources.class_folders(recipe.practice)
        own_practice = sources.labelled_sources(recipe.practice, folders, classes)
    reader = Inspector.suited_to(candidates + own_practice, recipe.crop or bool(recipe.noise))
    if recipe.at_first:
        candidates = selection.first_few(candidates, recipe.at_first, rng)
    as_read = not (recipe.noise or recipe.stimuli)
    with staging(reader, folder) if as_read else nullcontext(reader) as inspector:
        chosen = selection.choose_images(candidates, recipe.per_class, inspector, rng)
        # Nobody is paid to look at a team's blank pictures, and they need a label too.
        vet(chosen.images, recipe.allow_blank or bool(recipe.team))
        _refuse_short_classes(recipe, chosen.images, candidates)
        images, practice = _split_off_practice(recipe, chosen, own_practice, reader, rng)
        levels = len(images[0].source.ready_made or recipe.noise) or 1
        wanted = None if recipe.team else recipe.trials
        trials = default_trials(len(images), levels) if wanted is None else wanted
        plan = BalancePlan(len(images), levels, trials, recipe.votes_per_item)
        table = write_stimuli(folder, images, inspector, recipe.noise, recipe.seed)
    write_listings(folder, table, images, reader)
    if practice:
        write_practice(folder, practice, reader, grey=bool(recipe.noise))
    in_check = [] if recipe.practice else [LeftOut(source, IN_CHECK) for source in practice]
    spare = [LeftOut(source, "beyond --per-class") for source in chosen.spare]
    loose = sources.loose_files(recipe.images) if recipe.images else []
    unclassed = [LeftOut(source, sources.NO_CLASS_FOLDER) for source in loose]
    write_left_out(folder, [*in_check, *chosen.left_out, *spare, *unclassed], images)
    return plan


def write_starters(
    folder: Path, starters: Path, texts: Sequence[str] = TEXTS, **values: object
) -> None:
    """Write the settings and texts. Another task's starters extend ours as `common/NAME`."""
    common = PrefixLoader({"common": FileSystemLoader(STARTERS)})
    loader = ChoiceLoader([FileSystemLoader(starters), common])
    environment = Environment(loader=loader, keep_trailing_newline=True)
    for name in ("study.toml", *(f"{text}.md" for text in texts)):
        (folder / name).write_text(environment.get_template(name).render(values), encoding="utf-8")


def copy_study(study: Study, folder: Path) -> tuple[BalancePlan, int]:
    """Copy the folder's design as it now stands. Also returns how many workers are barred."""
    if folder.resolve().is_relative_to(study.folder.resolve()):
        raise InputError(f"{folder} is inside the study. Put the copy beside it.")
    listed = manifest.read_items(study.folder)
    manifest.existing_files(listed["file"], study.folder / manifest.ITEMS)
    plan = plan_for(study, listed)
    with study.database.read() as connection:
        took_part = select(
            func.coalesce(participants.c.folded_hash, participants.c.worker_hash)
        ).where(~participants.c.test_run, participants.c.consented_at.is_not(None))
        workers = set(connection.scalars(took_part.union(select(barred))))
        inherited = {"worker_key": study.worker_key, LINEAGE: lineage_of_copy(connection)}
    with new_folder(folder) as draft:
        asked = task_of(study).made_stimuli
        shutil.copytree(study.stimuli, draft / "stimuli", ignore=shutil.ignore_patterns(*asked))
        copy_without_database(study.folder / "study.toml", draft / "study.toml")
        for name in (*(f"{text}.md" for text in TEXTS), str(manifest.GOLD)):
            if (study.folder / name).exists():
                shutil.copyfile(study.folder / name, draft / name)
        advice = ["scores"] * bool(study.settings.experiment.advisors)
        for part in (EXAMPLES, "locale", *advice):
            if (study.folder / part).is_dir():
                shutil.copytree(study.folder / part, draft / part)
        start_database(draft, inherited, workers)
    return plan, len(workers)


def _gather(recipe: Recipe) -> tuple[list[SourcePicture], list[str]]:
    classes = recipe.classes
    found: list[SourcePicture] = []
    if recipe.stimuli:
        found, classes = sources.ready_made_sources(recipe.stimuli, classes)
    folders = sources.class_folders(recipe.images) if recipe.images else {}
    classes = classes or sources.in_display_order(list(folders))
    origin = "--classes" if recipe.classes else recipe.images or recipe.stimuli
    sources.check_new_classes(classes, origin)
    if recipe.images:
        if empty := [name for name, files in folders.items() if not files]:
            raise InputError(f"{recipe.images} has no pictures for {some(empty)}. Add some.")
        found = sources.labelled_sources(recipe.images, folders, classes)
    if recipe.unlabelled:
        found += sources.unlabelled_sources(recipe.unlabelled, recipe.gold, classes)
    return (found if recipe.stimuli else sources.with_distinct_names(found)), classes


def _refuse_short_classes(
    recipe: Recipe, images: list[Inspected], candidates: list[SourcePicture]
) -> None:
    origin = recipe.images or recipe.unlabelled or recipe.stimuli
    if not images:
        raise InputError(f"{origin} has no picture that can be used. Add JPEG or PNG files.")
    if recipe.unlabelled:
        return
    usable = Counter(image.source.label for image in images)
    labels = sorted({source.label for source in candidates if source.label})
    scarcest = min(labels, key=usable.__getitem__, default=None)
    if scarcest and usable[scarcest] < (recipe.per_class or 1):
        nearest = f" The nearest design that works has --per-class {usable[scarcest]}."
        raise InputError(
            f"{origin} has {counted(usable[scarcest], 'usable picture')} of {scarcest!r}."
            + (nearest if usable[scarcest] else " Add some, or remove the class.")
        )


def _split_off_practice(
    recipe: Recipe,
    chosen: Selection,
    own_practice: list[SourcePicture],
    inspector: Inspector,
    rng: np.random.Generator,
) -> tuple[list[Inspected], list[SourcePicture]]:
    images = chosen.images
    if not recipe.has_check:
        return images, []
    spare = own_practice if recipe.practice else chosen.spare
    practice = selection.practice_from(spare, images, inspector, rng)
    vet(practice, recipe.allow_blank)
    if len(practice) < selection.CHECK.pictures:
        if recipe.practice:
            raise InputError(
                f"The check needs {selection.CHECK.pictures} pictures that are not in the trials, "
                f"and {recipe.practice} has {len(practice)}. Add others."
            )
        images, practice = selection.set_aside(images, rng)
    if not recipe.practice:
        log.warning(
            "Set aside %d labelled pictures for the comprehension check. They are in no trial; "
            "--practice takes the check's pictures from another folder.",
            len(practice),
        )
    return images, [picture.source for picture in practice]


def start_database(folder: Path, facts: dict[str, str], barred_workers: set[str]) -> None:
    (folder / "scores").mkdir(exist_ok=True)
    # It holds secrets and recruiters' ids, so other accounts on the machine may not read it.
    (folder / "study.db").touch(mode=0o600)
    with closing(SQLite(folder / "study.db")) as database:
        migrate(database)
        with database.write() as connection:
            for name, value in {"secret": secrets.token_urlsafe(32), **facts}.items():
                set_fact(connection, name, value)
            if barred_workers:
                rows = [{"worker_hash": worker} for worker in barred_workers]
                connection.execute(barred.insert(), rows)
        sync_design(Study(folder, database))
