"""What the study finds out about a table before it fits anything."""
