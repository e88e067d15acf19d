# An overlay on config.yaml that runs every rule in little time.
generated:
  liquidity: {n_rows: 1500}
masks:
  mechanisms: [mcar, mnar]
  rates: [0.25]
trees:
  also_compared: []
  folds: 2
  resamples: 100
  paper: {n_burn: 10000, n_draws: 200}
  default: {n_chains: 4, n_burn: 6000, n_draws: 40, thin: 50, gamma: -1}
  forest_trees: {compared: 30, controlled: 20, tuning: 5, timed: 10}
  xor_runs: {default: 2}
  controlled:
    roles: [heart]
    tuning: {trials: 2}
  search:
    stages:
      - min_leaf: [5, 200]
sampler: {enumeration_draws: 20000, repeats: 2, lengths: [0.02, 0.04], chains: 2, parity_seeds: 1}
imputation:
  replications: 2
  peer_replications: 2
  wide_replications: 2
  wide_columns: 20
  n_imputations: 2
  n_sweeps: 2
