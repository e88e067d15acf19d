title: "Paper 1: Bayesian decision trees"
timings: [table3, timings, mixing, mixing_runs]
timed_claims: Seconds for|The trees' time
tables:
  scoreboard: The paper's printed figures beside ours, each with a verdict.
  theses: The evidence on each of the paper's theses.
  xor: How often, and how soon, each variant finds the true tree of XOR.
  table1: Table 1. Ext against the paper's other treatments of gaps.
  repeated: Table 1 over repeated chains, with their luck in its intervals.
  table2: Table 2. Scores at the paper's two thresholds and at the one with the highest F1.
  table3: Table 3. Seconds to fit and predict one fold, with no other job running.
  table4: Table 4. A typical held-out case of each triage category.
  sweep: Held-out scores over a sweep of decision thresholds.
  scores: Every method's held-out scores, with paired tests against our default.
  sampler: Tree size, acceptance and convergence of each variant.
  calibration: The Hosmer-Lemeshow test of every method.
  calibration_bins: Predicted against observed risk, in the groups of Figure 6.
  importance: Each column's share of the sampled splits, and of their gain.
  indicators: Each gap indicator's share of the sampled splits.
  controlled: Scores under each mechanism and rate of injected gaps.
  controlled_tests: Paired tests against the tuned forest under injected gaps.
  controlled_summary: The conditions in which a method clearly differs from the tuned forest.
  controlled_means: Each method minus the tuned forest, over all conditions.
  tuned: The settings that tuning chose under injected gaps.
  search: Every setting that the search tried.
  searched: The chosen setting beside the other methods, on held-out rows.
  triage: How triage sorts the held-out cases.
  savings: The loss per case that triage saves on simpler policies.
  sweeping_bias: Drawn trees against the exact posterior, with and without sweeping.
  sweeping: What sweeping changes on whole data sets.
  mixing: Log loss of each set of moves for the same CPU time.
  mixing_runs: The single runs of the comparison of sets of moves.
  parity: Our defaults on a parity label, with and without grafts.
figures:
  figure1: Figure 1. The steps of the paper's sampler.
  figure2: Figure 2. Chains and tree sizes on XOR.
  figure3: Figure 3. Chains and tree sizes on the firms' data.
  figure4: Figure 4. ROC and precision-recall curves.
  figure5: Figure 5. The columns and gaps whose splits gain most.
  figure6: Figure 6. Calibration, with the Hosmer-Lemeshow test.
  figure7: Figure 7. The posterior probability of a crisis for eight cases.
  scores: Held-out scores, and each method's paired difference from our default.
  controlled: Scores under each mechanism and rate of injected gaps.
  search: The settings that the search tried, stage by stage.
  tree_.*: Our default's most probable tree, to three levels.
