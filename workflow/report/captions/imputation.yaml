title: "Paper 2: multiple imputation"
tables:
  summary: Bias and coverage for every scenario, method and coefficient.
  worst_cases: The extremes over the scenarios of each group.
  analyses: Bias and coverage for interactions, curves, Cox models, derived columns and clusters.
  little: Little's test of whether the gaps in credit_data are completely at random.
  missingness: The regression of a gap in Income on the other columns.
  sensitivity: The effect of Income as the assumptions about its gaps change.
figures:
  simulation: The slope of x1 under each method, in simulation.
  patterns: Which columns of credit_data are missing together.
  traces: The imputer's chains on credit_data.
  distributions: The imputations beside the observed cells.
  residuals: The imputation models' residuals against the normal distribution.
  tipping: The effect of Income as the assumptions about its gaps change.
