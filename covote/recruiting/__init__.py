"""Finding participants: the interface that recruiters fulfil, and a study's use of it."""
