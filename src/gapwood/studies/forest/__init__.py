"""Paper 2: the Bayesian forest with MICE, against the proximity forest and BART."""
