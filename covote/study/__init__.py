"""A study: its settings, stimuli, database, trial allocation and export."""
