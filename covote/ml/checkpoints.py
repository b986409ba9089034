"""A trained network on disk: safetensors and JSON, so that loading one never runs code."""

from pathlib import Path
from typing import Literal, TypeVar

import torch
from pydantic import BaseModel, Field, PositiveInt, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from covote.core.errors import InputError, some
from covote.core.files import whole_folder
from covote.imaging.likeness import Fingerprints
from covote.imaging.preparation import Preparation
from covote.ml.architectures import full_name, published_side
from covote.ml.network import Network

WEIGHTS, DESCRIPTION, RUN = "model.safetensors", "description.json", "run.json"
_SEEN = "training_pictures"
Model = TypeVar("Model", bound=BaseModel)


class Description(BaseModel):
    format: Literal[1] = 1
    name: str = Field(pattern=r"^[^/\\:]+$")  # it becomes a file's name
    base_model: str
    head: Literal["imagenet", "own"]
    classes: list[str]
    grey: bool
    noise: list[int]
    seed: int
    training_pictures: int
    # A checkpoint without these took central squares, of the network's published size.
    preparation: Preparation = Preparation(crop=True)
    side: PositiveInt | None = None


class _SavedRun(BaseModel):
    epochs: int


def epoch_level(epoch: int) -> str:
    return f"epoch-{epoch}"


def save_checkpoint(network: Network, folder: Path, noise: list[int], seed: int) -> None:
    description = Description(
        name=network.name,
        base_model=full_name(network.base_model, network.body),
        head="imagenet" if network.gives_imagenet else "own",
        classes=network.classes,
        grey=network.preprocessing.grey,
        noise=noise,
        seed=seed,
        training_pictures=len(network.seen),
        preparation=network.preparation,
        side=network.preprocessing.side,
    )
    with whole_folder(folder) as draft:
        seen = torch.from_numpy(network.seen.rows)
        write_tensors(network.state_dict() | {_SEEN: seen}, draft / WEIGHTS)
        (draft / DESCRIPTION).write_text(description.model_dump_json(indent=2), "utf-8")


def load_network(model: str) -> Network:
    """A checkpoint, a run's final checkpoint, or a pretrained network by name."""
    path = Path(model)
    if path.name in (WEIGHTS, DESCRIPTION):
        path = path.parent
    if (path / RUN).is_file():
        final = path / epoch_level(read_json(path / RUN, _SavedRun).epochs)
        if not final.is_dir():
            raise InputError(
                f"The run in {path} has not finished. Repeat its `covote finetune` command to "
                f"resume it, or name a level that it has reached: {_levels(path)}."
            )
        path = final
    if (path / DESCRIPTION).is_file():
        return _load_checkpoint(path)
    if len(path.parts) > 1 and (path.parent / RUN).is_file():
        raise InputError(f"{path.parent} has no level {path.name!r}, only {_levels(path.parent)}.")
    if path.exists():
        # Even if it is also a network's name: untuned scores must not pass for a checkpoint's.
        raise InputError(
            f"{path} is not a checkpoint. Name a folder that `covote finetune` wrote. Pickled "
            "weights (.pt, .pth) are not read, since they can run code. For a published network "
            "of the same name, write timm/NAME."
        )
    return Network(model)


def _levels(run: Path) -> str:
    return some(sorted(file.parent.name for file in run.glob(f"[!.]*/{WEIGHTS}"))) or "none"


def _load_checkpoint(folder: Path) -> Network:
    description = read_json(folder / DESCRIPTION, Description)
    tensors = read_tensors(folder / WEIGHTS)
    network = Network(description.base_model, pretrained=False)
    network.name, network.classes = description.name, description.classes
    expects = {"grey": description.grey, "side": description.side or published_side(network.body)}
    network.preprocessing = network.preprocessing.model_copy(update=expects)
    network.preparation = description.preparation
    try:
        network.seen += Fingerprints(tensors.pop(_SEEN).numpy())
        if description.head == "own":
            width = tensors["head.weight"].shape[1]
            network.set_head(torch.nn.Linear(width, len(network.classes)), network.classes)
        network.load_state_dict(tensors)
    except (KeyError, RuntimeError, ValueError) as error:
        raise InputError(
            f"{folder / WEIGHTS} is not the network that {DESCRIPTION} describes. Restore both "
            "from the same checkpoint."
        ) from error
    return network


def write_tensors(tensors: dict[str, torch.Tensor], path: Path) -> None:
    # safetensors takes neither channels-last nor shared memory.
    layout = torch.contiguous_format
    plain = {key: one.to("cpu", copy=True, memory_format=layout) for key, one in tensors.items()}
    try:
        save_file(plain, path)
    except SafetensorError as error:
        raise InputError(f"Could not write in {path.parent}: {error}") from error


def read_tensors(path: Path) -> dict[str, torch.Tensor]:
    try:
        return load_file(path)
    except (SafetensorError, FileNotFoundError) as error:
        raise InputError(f"{path} is damaged or missing ({error}). Restore it.") from error


def read_json(path: Path, kind: type[Model]) -> Model:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        fault = ": ".join(map(str, (*first["loc"], first["msg"])))
        raise InputError(
            f"{path} is damaged, or from another version of Covote ({fault}). Restore it."
        ) from error
