"""Measures of dependence of any shape: MIC and TIC."""
