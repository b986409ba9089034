"""A module for each page of the dashboard, with its forms and downloads."""
