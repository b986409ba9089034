"""Which of an ImageNet network's 1,000 outputs a class name stands for."""

from collections import defaultdict
from functools import cache

from timm.data import ImageNetInfo

from covote.imaging.categories import IMAGENET_INDICES


def imagenet_outputs(name: str) -> list[int]:
    """For a category (`bear`), a WordNet id (`n02132136`) or a class (`brown bear`); else none."""
    return _outputs_by_name().get(_plain(name), [])


def read_as(classes: list[str]) -> list[str]:
    """Spell out the classes matched by a word, which may mislead: ImageNet's mouse has a cable."""
    info = ImageNetInfo()
    return [
        f"{name} = {info.index_to_description(outputs[0], detailed=True)}"
        for name in classes
        if (outputs := imagenet_outputs(name))
        and _plain(name) not in (*IMAGENET_INDICES, info.index_to_label_name(outputs[0]))
    ]


def _plain(name: str) -> str:
    return name.replace("_", " ").strip().casefold()


@cache
def _outputs_by_name() -> dict[str, list[int]]:
    info = ImageNetInfo()
    meanings = defaultdict(set)
    for index, wordnet_id in enumerate(info.label_names()):
        for name in (wordnet_id, *info.index_to_description(index).split(",")):
            meanings[_plain(name)].add(index)
    # A crane is a bird and a machine, so the word names neither.
    clear = {name: list(indices) for name, indices in meanings.items() if len(indices) == 1}
    return clear | IMAGENET_INDICES
