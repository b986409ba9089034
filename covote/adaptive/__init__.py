"""Spends votes where they change the answer, and says when enough have been spent."""
