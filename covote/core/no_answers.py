"""A study's own words for a trial that names no class, which its export is read back by."""

CANT_TELL, NONE_OF_THESE = ABSTENTIONS = "can't tell", "none of these"
TIMEOUT = "timeout"  # Why a row without a label does not count.
