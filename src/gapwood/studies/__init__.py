"""The papers' experiments as plain functions, and what the workflow builds them with."""
