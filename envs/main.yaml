# For `--sdm conda`. main.post-deploy.sh adds the same pinned packages that ./run installs.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
