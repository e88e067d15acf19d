"""Bayesian neural nets: trained with numpyro, and used with NumPy and numba alone."""
