"""The names of the compared methods, as they stand in every table and figure."""

TREATMENTS = {"cont": "Cont", "contcat": "ContCat", "ext": "Ext", "mia": "MIA"}
VARIANTS = ("paper", "default")

PAPER = "paper Ext"
DEFAULT = "default MIA"
FOREST = "random forest"
BOOSTING = "histogram boosting"
BASE_RATE = "base rate"
SEARCHED = "paper Ext, searched"
TUNED_PAPER = "paper Ext, tuned"
TUNED_FOREST = "random forest, tuned"

ACCEPTANCE_BAND = (0.2, 0.4)
"""The acceptance rates that section 3.7 aims for."""
