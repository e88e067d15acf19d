# Each job lists every source module behind it, which would bury the progress lines.
quiet: [rules]
rerun-incomplete: true
