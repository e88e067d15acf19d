"""Paper 1: Bayesian decision trees for tables with missing values."""
