"""What an export says about its own tables, for people who were not there."""
