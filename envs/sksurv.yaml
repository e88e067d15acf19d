# The survival peers. scikit-survival is GPL-3, and is only ever run as a separate program.
channels: [conda-forge]
dependencies:
  - python=3.11.17
  - scikit-learn=1.9.1
  - scikit-survival=0.28.0
