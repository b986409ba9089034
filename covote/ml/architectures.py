"""Published networks by name, from timm or torchvision, each with its own preprocessing."""

from typing import Any

import timm
from torch import nn
from torchvision.models import get_model

from covote.core.errors import InputError, suggestion
from covote.ml.preprocessing import Preprocessing

# Steyvers et al. used torchvision's first ImageNet weights. timm has three of their five, under
# this tag; a bare name would get timm's newer weights.
_PAPER_IN_TIMM = {name: f"{name}.tv_in1k" for name in ("densenet161", "resnet152", "vgg19")}
_IN_TIMM = _PAPER_IN_TIMM | {"dinov2-small": "vit_small_patch14_dinov2.lvd142m"}
_SPELLINGS = {"vgg-19": "vgg19", "facebook/dinov2-small": "dinov2-small"}
_SPELLINGS |= {f"resnet-{n}": f"resnet{n}" for n in (18, 50, 152)}
DINO_SIDE = 224  # its published 518 takes seven times as long
_RESNET_STRIDE = 32
# The paper's other two, with the options that their weights were trained for, and their last layer.
_TORCHVISION: dict[str, tuple[dict[str, bool], str]] = {
    "alexnet": ({}, "classifier.6"),
    "googlenet": ({"transform_input": True, "aux_logits": False, "init_weights": False}, "fc"),
}


def standard_name(typed: str) -> str:
    """One spelling for each network, safe as a file name."""
    name = typed.casefold().removeprefix("hf-hub:").removeprefix("hf_hub:").removeprefix("timm/")
    name = _SPELLINGS.get(name, name)
    architecture, _, tag = name.partition(".")
    published = timm.list_pretrained(f"{architecture}.*") if tag else []
    # timm's own names are not all in lower case.
    name = next((known for known in published if known.casefold() == name), name)
    if name in (*_TORCHVISION, *_IN_TIMM) or (name in published if tag else timm.is_model(name)):
        return name
    known = published or [*_TORCHVISION, *_IN_TIMM, *timm.list_models()]
    raise InputError(
        f"There is no model or checkpoint {typed!r}.{suggestion(name, known)} Give a timm name, "
        "alexnet, googlenet, or a folder that `covote finetune` wrote."
    )


def build(name: str, pretrained: bool) -> tuple[nn.Module, Preprocessing]:
    """The network of a `standard_name`. Its weights are random only if `pretrained` is false."""
    try:
        if name in _TORCHVISION:
            options: dict[str, Any] = (
                {"weights": "IMAGENET1K_V1"} if pretrained else _TORCHVISION[name][0]
            )
            return get_model(name, **options), Preprocessing()
        options = {"dynamic_img_size": True} if "dinov2" in name else {}
        body = timm.create_model(_IN_TIMM.get(name, name), pretrained=pretrained, **options)
    except Exception as error:  # each download client raises its own kinds
        host = "download.pytorch.org" if name in _TORCHVISION else "huggingface.co"
        raise InputError(
            f"The weights of {name} could not be loaded: {error}\n"
            f"The first use needs a connection to {host}. Try again, or choose another model."
        ) from error
    config = timm.data.resolve_model_data_config(body)
    side, stride = config["input_size"][-1], None
    if "dinov2" in name:
        side, stride = DINO_SIDE, body.patch_embed.patch_size[0]
    elif isinstance(body, timm.models.ResNet):
        stride = _RESNET_STRIDE
    return body, Preprocessing(
        side=side,
        stride=stride,
        mean=config["mean"],
        sd=config["std"],
        bicubic=config["interpolation"] == "bicubic",
    )


def published_side(body: Any) -> int:
    config = getattr(body, "pretrained_cfg", {})
    return int(config["input_size"][-1]) if config else Preprocessing().side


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
