"""Users' files, and the project that keeps their rows and answers."""
