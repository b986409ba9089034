"""Trains the classifier on a study's record, by the method in its settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from covote.filtering.methods import evidence, paper
from covote.filtering.methods.dataset import Dataset, Floats
from covote.filtering.methods.evidence import LabelPosterior
from covote.filtering.record import Record
from covote.ml.backbone import Backbone, PictureEmbeddings
from covote.ml.heads import Head
from covote.study.folder import FEATURES


@dataclass(frozen=True)
class Trained:
    dataset: Dataset  # always with the frozen features
    targets: Floats
    head: Head
    embeddings: PictureEmbeddings  # what `head` takes
    posterior: LabelPosterior | None  # of the method `evidence`

    def logits(self) -> Floats:
        return self.head.logits(self.embeddings.features)


@contextmanager
def train(record: Record, backbone: Backbone, epochs: int) -> Iterator[Trained]:
    """With any `epochs`, the backbone is fine-tuned in place, and its maps last for the block."""
    study, settings = record.study, record.study.settings
    explains = settings.filter.explanation != "none"
    embeddings = backbone.look(record.files, study.folder / FEATURES, explains)
    dataset = Dataset(embeddings.features, record.labels, len(settings.design.classes))
    posterior = None
    if settings.filter.method == "evidence":
        posterior = evidence.infer(dataset, record.answers)
        targets = evidence.targets(dataset, record.answers, posterior)
    else:
        targets = dataset.targets(paper.labels(dataset, record.answers, settings.filter))
    head = Head.fit(dataset.features, targets)
    with TemporaryDirectory(dir=study.folder / FEATURES, ignore_cleanup_errors=True) as scratch:
        if epochs:
            head = backbone.fine_tune(head, record.files, targets, epochs, settings.design.seed)
            embeddings = backbone.look(record.files, Path(scratch), explains)
        yield Trained(dataset, targets, head, embeddings, posterior)
