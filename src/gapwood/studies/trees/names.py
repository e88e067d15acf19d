"""The names of the compared methods, as they stand in every table and figure."""

TREATMENTS = {"cont": "Cont", "contcat": "ContCat", "ext": "Ext", "mia": "MIA"}
VARIANTS = ("paper", "default")

PAPER = "paper Ext"
DEFAULT = "default MIA"
POOLED = "paper Ext, chains pooled"
FOREST = "random forest"
MATCHED_FOREST = "random forest, leaves of 20"
BOOSTING = "histogram boosting"
BASE_RATE = "base rate"
SEARCHED = "paper Ext, searched"
TUNED_PAPER = "paper Ext, tuned"
TUNED_FOREST = "random forest, tuned"

THINNED = "paper, burn-in in samples"
"""On XOR: the paper's 2,000 samples of burn-in, read as thinned ones instead of proposals."""

SWEEPS = {"as printed": "always", "reject only": "never", "burn-in only": "burn_in"}

ACCEPTANCE_BAND = (0.2, 0.4)
"""The acceptance rates that section 3.7 aims for."""
