"""From pictures to a study's folder."""
