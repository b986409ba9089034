"""A study's own words for a trial that names no class, which its export is read back by."""

ABSTENTIONS = "can't tell", "none of these"
TIMEOUT = "timeout"  # Why a row without a label does not count.
