# Each job lists every source module behind it, which would bury the progress lines.
quiet: [rules]
rerun-incomplete: true
scheduler: greedy  # the default starts a solver for each round of jobs
