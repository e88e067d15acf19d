# The same pins as ./run installs. Snakemake resolves the path from this file's copy.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
