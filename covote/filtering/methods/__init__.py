"""Arrays in, labels and questions out. Nothing here knows of a study or a file."""
