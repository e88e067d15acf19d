title: Benchmarks
pages:
  benchmarks: Quality and speed beside the peers.
tables:
  leaderboard: Each model's held-out loss, calibration and coverage on each real table.
  standings: Each model's mean rank, loss and time over the tables.
  leaderboard_seconds: CPU seconds to fit and predict one fold of each table.
  models: Time, memory and file size of each model, on tables of several shapes.
  operations: Time and memory of imputation, MIC, the value of information and reading.
  growth: How each operation's time grows with the table.
  over_peers: Our speed over a peer's, where the two do the same work.
  commands: Time and memory of each command.
  start_up: Import time, and the time of a first use that has to compile.
  mic: MIC's values and time beside minepy's.
  network: The network's probabilities and time beside pgmpy's, and its recovery of known edges.
figures:
  quality_and_time: Loss against CPU time, for our models and their peers.
timings:
  [standings, leaderboard_seconds, models, operations, growth, over_peers, commands, start_up, mic, network]
