"""The Flask application: participant pages and their API."""
