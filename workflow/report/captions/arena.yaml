title: TabArena-Lite
pages:
  arena: Our stacks among the published results, and beside AutoML on tables with hidden cells.
tables:
  standings: Mean rank and median time of each of our entrants, among results quoted from TabArena.
  scores: Our error, rank and time on each table, beside AutoGluon's error as TabArena published it.
  weights: The weight of each member of our stacks on each table.
  gap_standings: Paired comparisons with peers that got our CPU time, on tables with hidden cells.
  gaps: Each model's error and time on each table with hidden cells.
figures:
  rank_and_time: Mean rank against median time. All points but ours are quoted from TabArena.
timings: [standings, scores, gap_standings, gaps, rank_and_time]
