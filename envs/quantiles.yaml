# The peers for counts and costs, which quantiles.post-deploy.sh adds, and what they need.
channels: [conda-forge]
dependencies:
  - lifelines=0.30.3
  - pip=26.2.1
  - python=3.11.17
  - scikit-learn=1.9.1
  - sympy=1.14.0
  - tqdm=4.70.1
