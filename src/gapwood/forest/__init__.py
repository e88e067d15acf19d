"""The Bayesian random forest of paper 2, and its random forest baseline."""
