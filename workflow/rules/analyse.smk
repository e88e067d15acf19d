# The study of a user's own table.

ANALYSES: list[str] = []
