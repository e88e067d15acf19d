"""Discrete Bayesian networks whose candidate edges come from MIC."""
