"""From a study's held-out predictions to its page and its files."""
