"""The study of a user's own table."""
