"""What paper 2's designs, methods and treatments of gaps are called in its tables."""

STANDARDISED, UNIT, BINARY, MULTICLASS = DESIGNS = ("standardised", "unit", "binary", "multiclass")
TRUE_COLUMNS = ["x1", "x2", "x3", "x4", "x5"]

# The paper does not say how many columns a split tries, so its two forests run with each number.
TRIED = {"sqrt p": "sqrt", "p/3": "third"}
BRF = {tried: f"BRF ({tried})" for tried in TRIED}
RF = {tried: f"RF ({tried})" for tried in TRIED}
BART2 = "BART2"
DEFAULT, MIA = "default BRF", "default BRF, MIA only"
BART, BOOSTING, MEAN = "default BART", "histogram boosting", "mean predictor"
PRINTED_METHODS = (*(forest[tried] for tried in TRIED for forest in (BRF, RF)), BART2)
METHODS = (*PRINTED_METHODS, DEFAULT, MIA, BART, BOOSTING, MEAN)
PUBLISHED, _ = VARIANTS = (BRF["sqrt p"], DEFAULT)
"""`as_published()` and the default, which sections 5.5 and 6.1 are run with."""

# The first three are scored on whole test rows. The last is the second's fit, on rows with gaps.
COMPLETE, IMPUTED, DELETED, TEST_GAPS = ARMS = ("complete", "imputed", "deleted", "test gaps")
MECHANISMS = ("mcar", "mar", "mnar")
NO_GAPS = ("none", 0.0)
"""The mechanism and rate of the complete arm."""

LEVEL = 0.9
"""Of prediction intervals."""


def condition_name(mechanism: str, rate: float) -> str:
    return f"{mechanism.upper()} {100 * rate:g}%"


# What the simulations of section 5.5 measure, and the sizes that they vary.
FAR = 0.25
DRAW_DISTANCE = "L1 distance of a draw from the truth"
FAR_DRAWS = f"share of draws further than {FAR}"
ORACLE_DISTANCE = "distance from the complete-data forest"
NOISE_SPLITS = "splits a tree on one irrelevant column"
NOISE_USED = "share of irrelevant columns ever split on"
ROWS, COLUMNS, IMPUTATIONS = "rows", "columns", "imputations"
