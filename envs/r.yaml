# The R peers of `snakemake benchmarks`; docs/benchmarks.md says how to use it.
# On Linux, r.linux-64.pin.txt fixes what these depend on as well.
channels: [conda-forge]
dependencies:
  - r-bart=2.9.10
  - r-base=4.5.3
  - r-dbarts=0.9_33
  - r-jomo=2.7_6
  - r-mice=3.19.0
  - r-pan=1.9
