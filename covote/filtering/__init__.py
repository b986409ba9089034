"""Expert labels from a lay crowd: a classifier proposes labels, and workers filter them."""
