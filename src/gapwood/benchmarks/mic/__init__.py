"""MIC beside minepy, and the network beside pgmpy."""
