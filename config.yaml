# docs/configuration.md explains each key. Unknown keys are refused.
# Any value or section may be written {quick: ..., full: ...} to depend on the scale.

scale: quick
seed: 1
data_dir: null  # a folder of local copies of the public data; null downloads them when needed
catalogue: null  # a file to use in place of data/catalogue.yaml, say with a mirror's addresses

analyse:  # your own tables; docs/own-table.md explains each key
  credit_data: {data: credit_data}

generated:
  xor: {generator: xor, n_rows: 1000}
  xor_gaps: {generator: xor, n_rows: 1000, label_noise: 0.05, gap_rate: 0.1}
  liquidity: {generator: liquidity, n_rows: {quick: 3000, full: 20000}}

masks:
  mechanisms: [mcar, mar, mnar]
  rates: [0.1, 0.25]
  per: cell
  link: logistic

trees:
  data:
    xor: xor
    liquidity: liquidity
    firms: {quick: credit_data, full: polish}
    heart: {quick: pbc, full: heart}
    heart_no_time: {quick: pbc_no_time, full: heart_no_time}
    credit: {quick: credit_complete, full: credit}
  also_compared: [xor_gaps, credit_data]
  folds: {quick: 3, full: 5}
  repeats: {quick: 16, full: 12}
  resamples: {quick: 500, full: 2000}
  paper: {}  # changes to BayesianTreeClassifier.as_published(), the settings of section 3.2
  default: {}  # changes to BayesianTreeClassifier()
  forest_trees:
    compared: {quick: 200, full: 300}
    controlled: {quick: 60, full: 100}
    tuning: {quick: 60, full: 100}  # a smaller forest would choose larger leaves
    timed: {quick: 400, full: 2000}
  xor_runs: {paper: 20, default: {quick: 3, full: 20}}
  benchmarks:  # the settings of Table 3
    xor: {min_leaf: 3, n_burn: 2000, n_draws: 2000, thin: 7, forest_min_leaf: 3}
    heart: {min_leaf: 1, n_burn: 5000, n_draws: 2000, thin: 7, forest_min_leaf: 3}
    credit: {min_leaf: 20, n_burn: 100000, n_draws: 2000, thin: 7, forest_min_leaf: 20}
    liquidity: {min_leaf: 20, n_burn: 100000, n_draws: 2000, thin: 7, forest_min_leaf: 20}
  controlled:
    roles: {quick: [heart, credit], full: [heart, heart_no_time, credit]}
    tuning:
      rows: {quick: 600, full: 3000}
      trials: {quick: 5, full: 18}
      folds: {quick: 2, full: 3}
  search:
    folds: {quick: 2, full: 3}
    stages:  # moves are birth, death, change-split and change-rule
      - moves: [[0.05, 0.05, 0.2, 0.7], [0.1, 0.1, 0.2, 0.6], [0.2, 0.2, 0.2, 0.4]]
        step: {quick: [0.1, 1.0], full: [0.1, 0.3, 1.0]}
      - min_leaf: {quick: [1, 5, 20, 50], full: [1, 3, 5, 10, 20, 50]}
      - n_burn: [2000, 100000]
        n_draws: {quick: [5000], full: [2000, 5000]}
        thin: [5, 10]
  triage:
    low: 0.3
    high: 0.7
    max_entropy: 0.5
    actions: {low: approve, moderate: collect more data, high: intervene}
    costs: {miss: 5, false_alarm: 1, caught: 0, review_resolves: 0.5, review: null}

sampler:
  enumeration_draws: {quick: 50000, full: 300000}
  repeats: {quick: 3, full: 10}
  lengths: {quick: [0.4, 1], full: [0.7, 1.4]}
  chains: {quick: 8, full: 16}
  parity_seeds: {quick: 3, full: 10}

benchmarks:
  rscript: Rscript  # with the packages of envs/r.yaml; without it, R's rows stay empty
  tables: null  # of the leaderboard; null is all that are at hand
  folds: {quick: 2, full: 3}
  seeds: {quick: 2, full: 5}
  long_rows: {quick: 100000, full: 1000000}
  interval_runs: {quick: 1, full: 10}  # of each simulation of coverage
  outcome_rows: {quick: 600, full: 6000}  # the most of each table of counts or costs
  survival_tables:
    quick: [veteran, cancer, pbc]
    full: [veteran, cancer, pbc, gbsg, colon, mgus2, rotterdam, nwtco]
  survival_rows: {quick: [300, 3000], full: [2000, 10000, 100000]}  # peers run on up to 2,000
  arena:  # runs only if data_dir holds its files; docs/benchmarks.md describes them
    tables: null  # null is all
    efforts: {quick: [default], full: [default, high]}
    gaps: {quick: [], full: [mcar, mnar]}  # the mechanisms of the comparison at equal CPU time
    gap_rate: 0.2
    python: python3  # with the packages of envs/automl.yaml; without them, the peers' rows stay empty

forest:
  n_rows: 200
  n_columns: 1000
  folds: 10
  fresh:  # each fit gets a table of its own; null cross-validates one table, as the paper does
    tables: {quick: 3, full: 6}  # for each design, mechanism and rate
    complete_tables: {quick: 8, full: 12}
    test_rows: 200
  split_jobs: {quick: false, full: true}  # a job for each design and mechanism, or one for all
  gaps: {rates: [0.25, 0.5, 0.75], per: row, within_row: 1.0, strength: 1.0}
  models:  # smaller than the models' defaults, since the grid makes thousands of fits
    brf:
      n_trees: {quick: 20, full: 40}  # for each imputation
      n_imputations: 5
      n_sweeps: {quick: 2, full: 5}
      inner_folds: {quick: 3, full: 5}
    rf:
      n_trees: {quick: 100, full: 200}  # as many as BRF has in all
      round_trees: {quick: 10, full: 20}
    bart:
      n_trees: 20
      n_chains: {quick: 1, full: 2}
      n_burn: 1500
      n_draws: 100
      thin: 5
    boosting:
      max_iter: 30
      learning_rate: 0.2
      max_depth: 3
      max_bins: 15
      min_samples_leaf: 5
    other_rivals: {quick: false, full: true}  # default BART and boosting, which the paper lacks
  traced:  # Table 1 and Figure 1
    n_trees: {quick: 200, full: 1000}
    n_imputations: 5
    n_sweeps: {quick: 30, full: 50}
    inner_folds: {quick: 2, full: 5}
  wide:
    data: [permeability, khan, riboflavin]  # the last two only if data_dir holds them
    folds: {quick: 3, full: 5}
    gap_rates: [0.5]
    gap_columns: 30
  theory:
    repeats: {quick: 3, full: 5}
    n_trees: {quick: 30, full: 50}
    rows: {quick: [50, 100, 200], full: [100, 200, 400, 800]}
    columns: {quick: [30, 60, 120], full: [50, 200, 800]}
    imputations: {quick: [1, 2, 4], full: [1, 2, 5, 10, 20]}

bmic:
  series:  # add your own as NAME: {file: prices.csv, target: COLUMN}; null drops one
    commodities: {source: commodities, target: coffee_arabica, first: 1990-01, last: 2022-12}
    simulation: {source: simulation, n_months: 132}
    rice: {source: rice}  # runs only if data_dir holds it
  n_labels: 3
  splits:
    repeats: {quick: 6, full: 25}
    test_share: 0.2
    inner_folds: 3
  matched:
    repeats: {quick: 10, full: 16}
    targets: 10
  forecasts:
    origins: {quick: 6, full: 22}
    first_share: 0.5
    lags: {quick: 1, full: 2}
  models:
    nets: {n_nets: 3, n_steps: {quick: 500, full: 1000}, n_draws: 40}
    n_trees: 100
    n_epochs: 200
  uncertainty:
    repeats: {quick: 3, full: 10}
    rows: [30, 300, 3000]

imputation:
  replications: {quick: 40, full: 2000}
  peer_replications: {quick: 5, full: 40}
  wide_replications: {quick: 6, full: 400}
  n_rows: 300
  wide_rows: 200
  wide_columns: 1000
  rate: 0.3
  n_imputations: 5
  n_sweeps: 10
  analysis_replications: {quick: 3, full: 500}  # of the interactions, Cox models, clusters and so on
  analysis_rows: 1000
  analysis_imputations: {quick: 4, full: 10}
