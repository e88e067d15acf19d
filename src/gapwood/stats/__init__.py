"""Folds, scores, paired tests, calibration and convergence."""
