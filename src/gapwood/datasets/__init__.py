"""Generators, the catalogue of public data, and its loaders."""
