"""The tables that a study keeps in its folder."""
