"""A study's progress, quality and money, for `covote status` and the dashboard."""
