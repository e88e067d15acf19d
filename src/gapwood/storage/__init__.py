"""Fitted state as arrays and JSON, and the model file."""
