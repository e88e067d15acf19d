"""What every model shares: estimator bases, posteriors, the target and its outcome family."""
