"""MIC, Bayesian networks built from it, and Bayesian neural nets."""
