"""A saved model checked against the outcomes in a new file."""
