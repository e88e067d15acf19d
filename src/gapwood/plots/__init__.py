"""Figures, drawn from tables of results."""
