"""One decision tree, averaged over its posterior by reversible-jump MCMC."""
