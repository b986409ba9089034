"""The networks that are used unless another is named. Importing this loads no torch."""

BACKBONE = "dinov2-small"  # for embeddings, and the heads that are fitted to them
CLASSIFIER = "resnet18"  # where ImageNet's own outputs are wanted, which the backbone lacks
