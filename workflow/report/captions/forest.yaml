title: "Paper 2: Bayesian random forest with MICE"
timings: [table7, speed]
timed_claims: Seconds for|CPU time over
tables:
  scoreboard: The paper's printed figures beside ours, each with a verdict.
  theses: The paper's theses, with each effect that they are judged by.
  speed: BRF's CPU time over that of its rivals.
  default_cells: Our default forest against deletion and against MIA alone, in each cell of the grid.
  table1: Table 1. Convergence of the forest.
  table2: Table 2. Held-out error for a Gaussian response.
  table[34]: Held-out scores for two classes.
  table[56]: Held-out scores for three classes.
  table7: Table 7. CPU seconds of each method.
  folds: Every method's scores in each fit, design and condition.
  scores: Scores in each design and condition, with paired tests.
  summary: The overview, with the error rate, F1 and Brier score.
  overview: Scores averaged over the mechanisms and rates.
  contrasts: The share by which one forest's error exceeds another's, on the same rows.
  coverage: The share of held-out rows inside their 90% prediction interval.
  recovery: How well each method finds the columns that matter.
  wide: Held-out scores on real wide tables, whole and with injected gaps.
  wide_overview: RMSE or log loss on the real wide tables, for each treatment of gaps.
  theory: The paper's guarantees in simulation.
  theory_slopes: How fast the error falls in those simulations.
figures:
  figure1: Figure 1. Each tree's prediction, averaged over the rows, under MCAR.
  figure(2|5|8): Each fit's score when gaps are completely at random (MCAR).
  figure(3|6|9): Each fit's score when gaps are at random (MAR).
  figure(4|7|10): Each fit's score when gaps are not at random (MNAR).
  theory: The paper's guarantees in simulation, with 95% intervals.
  default_cells: Our default forest against deletion and against MIA alone, with 95% intervals.
