# The reference of `snakemake mic`. minepy is GPL-3, and is only ever run as a separate program.
channels: [conda-forge]
dependencies:
  - minepy=1.2.6
  - numpy=1.26.4
  - python=3.10.22
