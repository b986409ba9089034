"""Trains the classifier on a study's record, by the method in its settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from covote.filtering.methods import evidence, paper
from covote.filtering.methods.dataset import Floats, Material
from covote.filtering.methods.evidence import Posterior
from covote.filtering.record import Record
from covote.ml.backbone import Backbone, Sight
from covote.ml.heads import Head
from covote.study.folder import FEATURES


@dataclass(frozen=True)
class Trained:
    material: Material  # always with the frozen features
    targets: Floats
    head: Head
    sight: Sight  # what `head` takes
    posterior: Posterior | None  # of the method `evidence`

    def logits(self) -> Floats:
        return self.head.logits(self.sight.features)


@contextmanager
def train(record: Record, backbone: Backbone, epochs: int) -> Iterator[Trained]:
    """With any `epochs`, the backbone is fine-tuned in place, and its maps last for the block."""
    study, settings = record.study, record.study.settings
    sight = backbone.look_once(record.files, study.folder / FEATURES)
    material = Material(sight.features, record.labels, len(settings.design.classes))
    posterior = None
    if settings.filter.method == "evidence":
        posterior = evidence.infer(material, record.answers)
        targets = evidence.targets(material, record.answers, posterior)
    else:
        targets = material.targets(paper.labels(material, record.answers, settings.filter))
    head = Head.fit(material.features, targets)
    with TemporaryDirectory(dir=study.folder / FEATURES, ignore_cleanup_errors=True) as scratch:
        if epochs:
            head = backbone.fine_tune(head, record.files, targets, epochs, settings.design.seed)
            sight = backbone.look(record.files, Path(scratch, "maps.npy"))
        yield Trained(material, targets, head, sight, posterior)
