#!/usr/bin/env bash
# conda-forge has no quantile-forest, and only an earlier NGBoost.
set -euo pipefail

python -m pip install --quiet --no-deps ngboost==0.7.1 quantile-forest==1.4.2
python -m pip check
