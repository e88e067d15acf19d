# The arena's peers, which automl.post-deploy.sh adds, and a PyTorch without CUDA for AutoGluon.
channels: [conda-forge]
dependencies:
  - pip=26.2.1
  - python=3.11.17
  - pytorch-cpu=2.13.0
