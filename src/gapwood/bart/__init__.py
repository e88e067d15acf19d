"""Sums of soft trees (BART) that split on gaps and on sets of categories."""
