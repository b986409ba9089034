"""A network with all that using it takes: preprocessing, class names, and what it has seen."""

import torch
from torch import nn
from torch.nn.functional import interpolate

from covote.core.errors import InputError, some
from covote.core.spelling import class_key
from covote.imaging.categories import IMAGENET_INDICES
from covote.imaging.likeness import Fingerprints
from covote.imaging.noise import luminance
from covote.imaging.preparation import Preparation
from covote.ml import architectures
from covote.ml.devices import memory_format
from covote.ml.imagenet import imagenet_outputs


class Network(nn.Module):
    """Takes pictures shaped (picture, 3 or 1, height, width), with values in [0, 1].

    They are squares of any size, or else as `Preprocessing.framed` gives them.

    Gives ImageNet's 1,000 logits; or features, after `drop_head`; or a logit for each of
    `classes`, after `set_head`.
    """

    mean: torch.Tensor
    sd: torch.Tensor

    def __init__(self, model: str, pretrained: bool = True) -> None:
        super().__init__()
        self.name = self.base_model = architectures.standard_name(model)
        self.body, self.preprocessing = architectures.build(self.base_model, pretrained)
        self.head: nn.Module = nn.Identity()
        self.gives_imagenet = architectures.gives_imagenet(self.base_model, self.body)
        self.classes: list[str] = []  # those that Covote trained it on
        self.seen = Fingerprints.of()  # the pictures that Covote trained it on
        self.preparation = Preparation()  # and how those were made from their files
        for key in ("mean", "sd"):
            values = torch.tensor(getattr(self.preprocessing, key)).view(3, 1, 1)
            self.register_buffer(key, values, persistent=False)
        self.eval()

    @property
    def device(self) -> torch.device:
        return self.mean.device

    def place_on(self, device: torch.device) -> None:
        self.to(device)
        for weights in self.parameters():
            if weights.ndim == 4:
                weights.data = weights.data.contiguous(memory_format=memory_format(device))

    def forward(self, *batches: torch.Tensor) -> torch.Tensor:
        """Pictures of different shapes come in a batch for each."""
        return torch.cat([self._outputs(pictures) for pictures in batches])

    def _outputs(self, pictures: torch.Tensor) -> torch.Tensor:
        wanted = self.preprocessing
        if wanted.grey and pictures.shape[1] == 3:
            pictures = luminance(*pictures.unbind(dim=1))[:, None]
        if pictures.shape[2] == pictures.shape[3] != wanted.side:
            mode = "bicubic" if wanted.bicubic else "bilinear"
            pictures = interpolate(pictures, wanted.side, mode=mode, antialias=True).clamp(0, 1)
        ready = (pictures - self.mean).div_(self.sd)
        outputs: torch.Tensor = self.head(
            self.body(ready.contiguous(memory_format=memory_format(self.device)))
        )
        return outputs

    def drop_head(self) -> None:
        architectures.remove_last_layer(self.base_model, self.body)
        self.head, self.classes, self.gives_imagenet = nn.Identity(), [], False

    def set_head(self, head: nn.Linear, classes: list[str]) -> None:
        self.drop_head()
        self.head, self.classes = head.to(self.device), classes

    def outputs_for(self, classes: list[str]) -> torch.Tensor:
        """The outputs that make up each class, as (class, member), for `class_logits`."""
        if self.gives_imagenet:
            members = [imagenet_outputs(name) for name in classes]
            known = f"ImageNet's classes and the categories {', '.join(IMAGENET_INDICES)}"
        else:
            exact = {name: [index] for index, name in enumerate(self.classes)}
            own = {class_key(name): [index] for index, name in enumerate(self.classes)}
            members = [exact.get(name) or own.get(class_key(name), []) for name in classes]
            known = some(self.classes, 20) or "no classes that Covote can name"
        if foreign := [name for name, found in zip(classes, members, strict=True) if not found]:
            raise InputError(
                f"{self.name} knows {known}, but not {some(foreign)}. Teach it your classes with "
                "`covote finetune`, or with `covote score --quick-head` on a study with gold."
            )
        owners: dict[int, int] = {}
        for number, found in enumerate(members):
            for output in found:
                if (owner := owners.setdefault(output, number)) != number:
                    raise InputError(
                        f"To {self.name}, the classes {classes[owner]} and {classes[number]} "
                        "overlap. Drop one, or train a head with `covote finetune --new-head`."
                    )
        # Repeating a member fills the rectangle and changes no maximum.
        width = max(map(len, members))
        padded = [found + found[:1] * (width - len(found)) for found in members]
        return torch.tensor(padded, device=self.device)


def class_logits(outputs: torch.Tensor, members: torch.Tensor) -> torch.Tensor:
    """The paper's rule: a softmax of these is each class's largest probability, rescaled."""
    return outputs.float()[:, members].amax(dim=2)
