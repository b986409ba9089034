"""A study's labels as a dataset: a table, a folder for each class, and a classifier."""

import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from covote.adaptive.predictions import prediction_table
from covote.aggregation import Panel
from covote.aggregation.evidence import Evidence
from covote.aggregation.outputs import write_marked
from covote.core.errors import InputError, counted
from covote.core.files import output_folder
from covote.core.progress import progress
from covote.imaging.finding import files_under
from covote.imaging.threads import ahead
from covote.monitoring.labels import DOUBTFUL_BELOW, read_labels
from covote.operations.class_folders import copy_picture, folder_names, is_unchanged, safe_names
from covote.operations.embed import complete_embeddings, network_of
from covote.operations.inputs import Inputs, read_inputs
from covote.operations.networks import require_torch
from covote.operations.team import read_own_folder
from covote.study.database.schema import NONE_OF_THESE
from covote.study.files import manifest
from covote.study.files.embeddings import embedded_items
from covote.study.files.origins import (
    DIGEST,
    FILE,
    IN_CHECK,
    SOURCE,
    read_left_out,
    source_path,
)
from covote.study.folder import Study
from covote.study.tasks import task_of

LABELS, CLASSES = "labels.csv", "classes.csv"
TRAIN, NO_CLASS, CLASSIFIER = "train", "no-class", "classifier"
COLUMNS = ["item", FILE, "label", "probability", "source", "votes", "copy", "note"]
UNCHECKED = "The accuracy is unchecked. The dashboard's blind check measures it."
GONE = "The file has been moved or changed, so the copy is the study's own, at most 1,024 px."


@dataclass(frozen=True)
class WrittenDataset:
    labels: pd.DataFrame  # as written
    has_classifier: bool
    findings: list[str]


def write_dataset(
    study: Study, out: Path, test_runs: bool = False, device: str = "auto"
) -> WrittenDataset:
    """It replaces an earlier dataset in `out`, unless somebody has changed that."""
    missed = []
    try:
        read_own_folder(study)  # `covote label` may have been stopped early
    except InputError as error:
        missed.append(f"Some pictures were never taken in, and so have no row. {error}")
    listed = _listed_pictures(study, out)
    earlier = [
        file
        for part in (TRAIN, NO_CLASS, CLASSIFIER)
        if (out / part).exists()
        for file in files_under(out / part)
    ]
    names = [LABELS, CLASSES, *(file.relative_to(out).as_posix() for file in earlier)]
    read = partial(_read, study, test_runs, listed.index.tolist())
    with output_folder(out, names) as draft:
        inputs, lack = read(), ""
        if study.settings.team and len(embedded_items(study.folder)) < len(listed):
            lack = complete_embeddings(study.folder, device=device)
            inputs = read()
        panel = Panel().fit_evidence(inputs.evidence)
        accuracy, fitted = (
            _accuracy(study, test_runs, panel),
            _fitted_labels(inputs.evidence, panel),
        )
        labels = _every_file(study, listed, fitted)
        given = set(labels["label"])
        classes = [name for name in study.settings.design.classes if name in given]
        folders = {name: f"{TRAIN}/{folder}" for name, folder in folder_names(classes).items()}
        folders[NONE_OF_THESE] = NO_CLASS
        labels = _with_copies(study, labels, folders, draft)
        write_marked(labels, draft / LABELS, bool(inputs.simulated))
        write_marked(_class_table(study, labels, folders), draft / CLASSES, bool(inputs.simulated))
        probas = panel.probas_[(fitted["label"] != "").to_numpy()]
        lack = lack or _write_classifier(study, inputs, probas, draft / CLASSIFIER, device)
        written = {file.relative_to(draft) for file in files_under(draft)}
    _remove([file for file in earlier if file.relative_to(out) not in written])
    findings = [*missed, *_findings(labels), *panel.warnings_, accuracy]
    findings += [f"There is no classifier. {lack}"] * bool(lack)
    findings += [f"SIMULATED DATA. {sentence}" for sentence in inputs.simulated]
    return WrittenDataset(labels, not lack, findings)


def _listed_pictures(study: Study, out: Path) -> pd.DataFrame:
    """By item: its `stimulus`, the user's `file` and its digest. Early studies recorded neither."""
    task_of(study).require_class_votes()
    items = manifest.read_items(study.folder).set_index("item")
    if items["image"].duplicated().any():
        raise InputError(
            f"{study.folder} shows each picture under several conditions, and so has no one label "
            "for it. `covote aggregate` labels its items."
        )
    stimuli = items["file"].map(lambda file: source_path(study.stimuli / file))
    sources = items.reindex(columns=[SOURCE, DIGEST], fill_value="")
    files = sources[SOURCE].where(sources[SOURCE] != "", stimuli)
    if any(Path(file).is_relative_to(source_path(out)) for file in {*files, *stimuli}):
        raise InputError(f"{out} holds the pictures or their study. Choose a new folder as --out.")
    return pd.DataFrame({"stimulus": stimuli, FILE: files, DIGEST: sources[DIGEST]})


def _read(study: Study, test_runs: bool, items: list[str]) -> Inputs:
    """Whoever labels alone may do it all in the review, and so give no vote."""
    by_review = study.settings.team and not test_runs and task_of(study).gold(items)
    return read_inputs(
        study.folder,
        None,
        None,
        test_runs=test_runs,
        needs_votes=not by_review,
        uses_embeddings=True,
    )


def _accuracy(study: Study, test_runs: bool, panel: Panel) -> str:
    """A team gets the sentence that its dashboard shows."""
    if not study.settings.team:
        return panel.check(partial(progress, description="Checking against gold")).verdict
    blind_check = read_labels(study, test_runs).blind_check
    return blind_check.sentence if blind_check else UNCHECKED


def _fitted_labels(evidence: Evidence, panel: Panel) -> pd.DataFrame:
    label = pd.Index(evidence.classes).get_indexer(pd.Index(panel.labels_))
    table = prediction_table(evidence, label, panel.items_["probability"].to_numpy())
    table["votes"] = panel.items_["votes"].to_numpy()
    kinds = [table["label"] == "", table.pop("told"), table["votes"] > 0]
    table["source"] = np.select(kinds, ["unlabelled", "gold", "votes"], "model")
    table["note"] = np.where(kinds[0], "Nobody has answered it, and no model can.", "")
    return table.set_index("item")


def _every_file(study: Study, listed: pd.DataFrame, fitted: pd.DataFrame) -> pd.DataFrame:
    """Add a row for each file that is in no trial. A duplicate has its twin's label."""
    fitted = fitted.reindex(listed.index.str.normalize("NFC")).set_axis(listed.index)
    others = read_left_out(study.folder).set_index("item").rename(columns={"reason": "note"})
    is_known = others["note"] == IN_CHECK
    known = others[is_known].assign(probability=1.0, source="gold")
    labelled = pd.concat([listed.join(fitted).fillna({"source": "unlabelled"}), known])
    is_twin = others["same_as"].isin(labelled.index)
    of_twins = labelled[["label", "probability", "stimulus"]]
    twins = others[is_twin].drop(columns="label").join(of_twins, on="same_as")
    rest = others[~is_known & ~is_twin].assign(label="", source="left out")
    table = pd.concat([labelled, twins.assign(source="duplicate"), rest]).reset_index()
    table = table.fillna({"votes": 0, **dict.fromkeys(["label", "stimulus", DIGEST, "note"], "")})
    return table.astype({"votes": int}).sort_values(FILE, kind="stable", ignore_index=True)


def _with_copies(
    study: Study, labels: pd.DataFrame, folders: dict[str, str], draft: Path
) -> pd.DataFrame:
    ranges = manifest.read_preparation(study.folder).value_ranges
    rows = labels.assign(name=safe_names(labels["item"])).to_dict("records")

    def copy(row: dict[object, str]) -> tuple[str, str]:
        if row["label"] not in folders:
            return "", row["note"]
        source, note = Path(row[FILE]), row["note"]
        if not (is_unchanged(source, row[DIGEST]) if row[DIGEST] else source.is_file()):
            if not row["stimulus"]:
                return "", f"{note}. The file has been moved."
            source, note = Path(row["stimulus"]), f"{note} {GONE}".strip()
        made = copy_picture(source, draft / folders[row["label"]], row["name"], ranges)
        return made.relative_to(draft).as_posix(), note

    copies = list(progress(ahead(copy, rows), "Copying pictures", len(rows)))
    labels[["copy", "note"]] = copies
    return labels[COLUMNS]


def _class_table(study: Study, labels: pd.DataFrame, folders: dict[str, str]) -> pd.DataFrame:
    """A class without pictures has no folder, which torchvision would refuse."""
    counts = labels["label"].value_counts()
    classes = [*study.settings.design.classes, *[NONE_OF_THESE] * (NONE_OF_THESE in counts)]
    rows = [(name, folders.get(name, ""), counts.get(name, 0)) for name in classes]
    return pd.DataFrame(rows, columns=["label", "folder", "pictures"])


def _write_classifier(
    study: Study, inputs: Inputs, probas: pd.DataFrame, folder: Path, device: str
) -> str:
    """Fit a linear head to the pictures in `probas`, or return why that cannot be done."""
    try:
        require_torch()
        from covote.ml.backbone import Backbone
        from covote.ml.heads import Head

        backbone = Backbone(network_of(study.folder), device)
    except InputError as error:
        return str(error)

    classes = list(study.settings.design.classes)
    classes += [NONE_OF_THESE] * bool((probas.idxmax(axis=1) == NONE_OF_THESE).any())
    pictures = pd.Series(inputs.pictures)
    pictures = pictures[pictures.index.str.normalize("NFC").isin(probas.index)]
    targets = probas.loc[pictures.index.str.normalize("NFC"), classes].to_numpy()
    seen = backbone.look(pictures.tolist())
    name = "simulated-classifier" if inputs.simulated else "classifier"
    head, preparation = Head.fit(seen.features, targets), manifest.read_preparation(study.folder)
    backbone.save(folder, name, head, classes, seen.fingerprints, 0, preparation)
    return ""


def _remove(stale: list[Path]) -> None:
    """An earlier copy whose label has changed would be in two classes."""
    for file in stale:
        file.unlink()
    for folder in {file.parent for file in stale}:
        if not files_under(folder):
            shutil.rmtree(folder)


def _findings(labels: pd.DataFrame) -> list[str]:
    sources, pictures = labels["source"], partial(counted, noun="picture")
    own = labels[sources != "duplicate"]
    found = {
        "From votes: {}.": sources == "votes",
        "From the model alone: {}.": sources == "model",
        "From your own labels: {}.": sources == "gold",
        "Duplicates, labelled as their twins are: {}.": sources == "duplicate",
        f"Of no class, and kept apart in {NO_CLASS}/: {{}}.": labels["label"] == NONE_OF_THESE,
        f"Less than {DOUBTFUL_BELOW:.0%} certain: {{}}.": own["probability"] < DOUBTFUL_BELOW,
        "Moved or changed, so the study's smaller copy serves: {}.": labels["note"].str.endswith(
            GONE
        ),
        "Without a label, as nobody has answered them: {}.": sources == "unlabelled",
    }
    lines = [line.format(pictures(int(rows.sum()))) for line, rows in found.items() if rows.any()]
    if left_out := int((sources == "left out").sum()):
        lines.append(f"Left out: {counted(left_out, 'file')}. The column `note` says why.")
    return lines
