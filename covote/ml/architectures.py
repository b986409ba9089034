"""Published networks by name, from timm or torchvision, each with its own preprocessing."""

from typing import Any

import timm
from pydantic import BaseModel, PositiveInt
from torch import nn
from torchvision.models import get_model

from covote.core.errors import InputError, suggestion

# Steyvers et al. used torchvision's first ImageNet weights. timm has three of their five, under
# this tag; a bare name would get timm's newer weights.
_PAPER_IN_TIMM = {name: f"{name}.tv_in1k" for name in ("densenet161", "resnet152", "vgg19")}
_SPELLINGS = {"vgg-19": "vgg19"} | {f"resnet-{n}": f"resnet{n}" for n in (18, 50, 152)}
# The other two, with the options that their weights were trained for, and their last layer.
_TORCHVISION: dict[str, tuple[dict[str, bool], str]] = {
    "alexnet": ({}, "classifier.6"),
    "googlenet": ({"transform_input": True, "aux_logits": False, "init_weights": False}, "fc"),
}


class Preprocessing(BaseModel, frozen=True):
    """What a network expects of its input. The defaults are torchvision's for ImageNet."""

    side: PositiveInt = 224
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    sd: tuple[float, float, float] = (0.229, 0.224, 0.225)
    bicubic: bool = False
    grey: bool = False


def standard_name(typed: str) -> str:
    """One spelling for each network, safe as a file name."""
    name = typed.casefold().removeprefix("hf-hub:").removeprefix("hf_hub:").removeprefix("timm/")
    name = _SPELLINGS.get(name, name)
    architecture, _, tag = name.partition(".")
    published = timm.list_pretrained(f"{architecture}.*") if tag else []
    # timm's own names are not all in lower case.
    name = next((known for known in published if known.casefold() == name), name)
    if name in _TORCHVISION or (name in published if tag else timm.is_model(name)):
        return name
    known = published or [*_TORCHVISION, *timm.list_models()]
    raise InputError(
        f"There is no model or checkpoint {typed!r}.{suggestion(name, known)} Give a timm name, "
        "alexnet, googlenet, or a folder that `covote finetune` wrote."
    )


def build(name: str, pretrained: bool) -> tuple[nn.Module, Preprocessing]:
    """The network of a `standard_name`. Its weights are random only if `pretrained` is false."""
    try:
        if name in _TORCHVISION:
            options = {"weights": "IMAGENET1K_V1"} if pretrained else _TORCHVISION[name][0]
            return get_model(name, **options), Preprocessing()
        body = timm.create_model(_PAPER_IN_TIMM.get(name, name), pretrained=pretrained)
    except Exception as error:  # each download client raises its own kinds
        host = "download.pytorch.org" if name in _TORCHVISION else "huggingface.co"
        raise InputError(
            f"The weights of {name} could not be loaded: {error}\n"
            f"The first use needs a connection to {host}. Try again, or choose another model."
        ) from error
    config = timm.data.resolve_model_data_config(body)
    return body, Preprocessing(
        side=config["input_size"][-1],
        mean=config["mean"],
        sd=config["std"],
        bicubic=config["interpolation"] == "bicubic",
    )


def gives_imagenet(name: str, body: Any) -> bool:
    """Some of timm's networks give other classes, or only features."""
    return name in _TORCHVISION or bool(body.num_classes == 1000)


def remove_last_layer(name: str, body: Any) -> None:
    """Make the network give the features that its classifier took."""
    if name in _TORCHVISION:
        body.set_submodule(_TORCHVISION[name][1], nn.Identity())
    else:
        body.reset_classifier(0)


def full_name(name: str, body: Any) -> str:
    """With timm's tag. A later timm may give the bare name other weights and preprocessing."""
    config = getattr(body, "pretrained_cfg", {})
    return f"{config['architecture']}.{config['tag']}" if config.get("tag") else name
