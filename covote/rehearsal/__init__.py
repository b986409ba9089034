"""Simulated participants, who take a study through its HTTP API, and the demo."""
