"""Measurements of the tree sampler itself: its bias against enumeration, and its mixing."""
