# An overlay on config.yaml that runs every rule in little time.
generated:
  liquidity: {n_rows: 1500}
analyse:
  credit_data: {model: light, folds: 2}
masks:
  mechanisms: [mcar, mnar]
  rates: [0.25]
trees:
  also_compared: []
  folds: 2
  repeats: 3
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
  analysis_replications: 2
  analysis_rows: 300
  analysis_imputations: 2
  n_imputations: 2
  n_sweeps: 2
forest:
  n_rows: 160
  n_columns: 12
  folds: 2
  fresh: {tables: 2, complete_tables: 2, test_rows: 80}
  gaps: {rates: [0.5]}
  models:
    brf: {n_trees: 20, n_imputations: 2, inner_folds: 2}
    bart: {n_trees: 10, n_chains: 1, n_burn: 200, n_draws: 50, thin: 2}
    rf: {n_trees: 20, round_trees: 4}
    boosting: {max_iter: 5}
    other_rivals: true
  traced: {n_trees: 50, n_imputations: 3, n_sweeps: 8}
  wide: {data: [permeability], folds: 2, gap_columns: 5}
  theory: {repeats: 2, n_trees: 10, rows: [50, 150], columns: [20, 80], imputations: [1, 4]}
bmic:
  series: {commodities: null, rice: null}
  splits: {repeats: 3, inner_folds: 2}
  matched: {repeats: 3, targets: 2}
  forecasts: {origins: 2}
  models: {nets: {n_nets: 1, n_steps: 300, n_draws: 20}, n_trees: 10, n_epochs: 50}
  uncertainty: {repeats: 2, rows: [30, 600]}
