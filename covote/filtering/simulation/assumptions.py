"""What simulated workers do unless told otherwise. Importing this loads nothing."""

ACCEPT_RIGHT, ACCEPT_WRONG = 0.8, 0.3
