"""Prolific, through its HTTP API."""
