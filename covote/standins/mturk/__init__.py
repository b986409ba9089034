"""A stand-in for MTurk."""
