"""What a researcher does, as functions with typed results, for the commands and the dashboard."""
