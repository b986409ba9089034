"""A fitted panel as a file: a NumPy archive of plain arrays and a JSON outline. Nothing is run."""

import json
import zlib
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from covote.aggregation.panel.classifier import Classifier
from covote.aggregation.panel.crowd import Crowd
from covote.aggregation.panel.discriminant import Discriminant
from covote.aggregation.panel.ensemble import Ensemble
from covote.aggregation.panel.features import FeatureMap
from covote.aggregation.panel.log_scores import Scaling
from covote.aggregation.panel.parameters import PanelParameters
from covote.aggregation.panel.pooling import Pool
from covote.aggregation.panel.worker_confusion import WorkerConfusion
from covote.core.errors import InputError

# The outline names the parts below and their fields, so a change to those needs a new version.
FORMAT, VERSION = "covote panel", 1
MAX_BYTES = 2 * 1024**3


@dataclass(frozen=True)
class SavedPanel:
    parameters: PanelParameters
    abstentions: list[str]
    scale: str
    integer_labels: bool
    integer_workers: bool
    simulated: bool = False


_PARTS = (
    SavedPanel,
    PanelParameters,
    Crowd,
    WorkerConfusion,
    Scaling,
    Ensemble,
    Discriminant,
    Pool,
)
_PART_BY_NAME = {part.__name__: part for part in (*_PARTS, Classifier, FeatureMap)}


def write_panel(saved: SavedPanel, path: Path) -> None:
    arrays: dict[str, Any] = {}

    def outline(value: Any) -> Any:
        if is_dataclass(value):
            parts = {field.name: outline(getattr(value, field.name)) for field in fields(value)}
            return {"part": type(value).__name__, "fields": parts}
        if isinstance(value, np.ndarray):
            arrays[name := f"array{len(arrays)}"] = value
            return {"array": name}
        if isinstance(value, list):
            return [outline(entry) for entry in value]
        return value.item() if isinstance(value, np.generic) else value

    text = json.dumps({"format": FORMAT, "version": VERSION, "panel": outline(saved)})
    with path.open("wb") as file:
        np.savez_compressed(file, outline=np.frombuffer(text.encode(), np.uint8), **arrays)


def read_panel(path: Path) -> SavedPanel:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give the file of a saved panel.")
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than 2 GB, which no saved panel does.")
        with np.load(path, allow_pickle=False) as arrays:
            head = json.loads(arrays["outline"].tobytes())
            if head["format"] == FORMAT and head["version"] != VERSION:
                raise InputError(
                    f"{path} has version {head['version']} of the format, and this Covote reads "
                    f"version {VERSION}. Upgrade Covote."
                )
            if isinstance(saved := _built(head["panel"], arrays), SavedPanel):
                return saved
    except InputError:
        raise
    except (BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RecursionError):
        pass
    raise InputError(f"{path} is not a saved panel, or is damaged. Fit and save it again.")


def _built(outline: Any, arrays: Any) -> Any:
    if isinstance(outline, list):
        return [_built(entry, arrays) for entry in outline]
    if not isinstance(outline, dict):
        return outline
    if "array" in outline:
        return arrays[outline["array"]]
    values = {name: _built(value, arrays) for name, value in dict(outline["fields"]).items()}
    return _PART_BY_NAME[outline["part"]](**values)
