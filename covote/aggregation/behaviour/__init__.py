"""How people behaved in an experiment; docs/behaviour.md has the methods."""
