"""A participant's way through a study, and the record of it."""
