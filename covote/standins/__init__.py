"""Small imitations of the recruiters, on loopback and with pretend money."""
