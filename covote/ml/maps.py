"""Where in a picture a network's features came from, as (picture, feature, row, column).

A linear head's weights turn these maps into each place's evidence for each class.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from timm.models import VisionTransformer

from covote.ml.network import Network

PATCH_BLUR = 1  # in patches; attention jumps from one to the next
Maps = NDArray[np.float32]


def gives_maps(network: Network) -> bool:
    """Whether it is a plain vision transformer, or its features are the means of maps."""
    if _reads_a_class_token(network.body):
        return True
    picture = torch.linspace(0, 1, 3 * 32 * 32, device=network.device).view(1, 3, 32, 32)
    with _inputs_of(_pooling(network)) as pooled, torch.no_grad():
        features = network(picture)
    if not pooled or pooled[0].shape[:-2] != features.shape:
        return False
    return torch.allclose(pooled[0].mean(dim=(2, 3)), features, rtol=1e-3, atol=1e-4)


@contextmanager
def recording_maps(network: Network) -> Iterator[Callable[[], Maps]]:
    """Yield a function that gives the maps of the batch that has just run."""
    body: Any = network.body
    if not _reads_a_class_token(body):
        with _inputs_of(_pooling(network)) as pooled:
            yield lambda: pooled[0].cpu().numpy()
        return
    with _inputs_of(body.patch_embed) as pictures, _inputs_of(body.blocks[-1].attn) as tokens:
        yield lambda: _attended(body, tokens[0], pictures[0].shape[-2:])


@torch.no_grad()
def _attended(body: Any, tokens: torch.Tensor, size: torch.Size) -> Maps:
    """What each patch adds to the class token in the last block's attention.

    The class token is the features, and this is the last time that any patch reaches it.
    """
    block, attention = body.blocks[-1], body.blocks[-1].attn
    heads = attention.qkv(tokens).unflatten(-1, (3, attention.num_heads, -1))
    query, key, value = heads.unbind(dim=2)  # each (picture, token, head, channel)
    query, key = attention.q_norm(query[:, :1]), attention.k_norm(key)
    weights = ((query * key).sum(dim=-1, keepdim=True) * attention.scale).softmax(dim=1)
    added = (weights * value).flatten(2)[:, body.num_prefix_tokens :] @ attention.proj.weight.T
    added = block.ls1(added)
    # The final normalisation centres the token and weighs each feature.
    added = (added - added.mean(dim=-1, keepdim=True)) * getattr(body.norm, "weight", 1)
    grid = body.patch_embed.dynamic_feat_size(size)
    maps: Maps = (added.transpose(1, 2).unflatten(2, grid) * added.shape[1]).cpu().numpy()
    return gaussian_filter(maps, PATCH_BLUR, mode="constant", axes=(2, 3))


def _reads_a_class_token(body: Any) -> bool:
    if not isinstance(body, VisionTransformer) or body.global_pool != "token":
        return False
    return hasattr(body.blocks[-1], "ls1") and hasattr(body.blocks[-1], "attn")


def _pooling(network: Network) -> torch.nn.Module:
    layers = (layer for name, layer in network.named_modules() if name.endswith("global_pool"))
    return next(layers, torch.nn.Identity())


@contextmanager
def _inputs_of(layer: torch.nn.Module) -> Iterator[list[torch.Tensor]]:
    """Yield a list that holds the layer's latest input."""
    latest: list[torch.Tensor] = []

    def keep(_: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        latest[:] = inputs[:1]

    with layer.register_forward_pre_hook(keep):
        yield latest
