"""The one way that data gets in: tables, their columns, labels and bins."""
