#!/usr/bin/env bash
# Snakemake runs this in the new environment, in whichever folder the run is in.
set -euo pipefail

# These come from PyPI, at the versions of requirements.txt, which conda-forge lacks for most. Its
# optuna is of an earlier major version, and tries other settings from one seed.
python -m pip install --quiet --no-deps \
  arviz-stats==0.8.0 \
  chardet==7.8.0 \
  clevercsv==0.8.5 \
  lightgbm==4.7.0 \
  optuna==5.1.0 \
  pgmpy==1.1.2 \
  pyreadstat==1.3.9 \
  python-calamine==0.12.0 \
  shap==0.51.0 \
  slicer==0.0.8 \
  stochtree==0.4.5
python -m pip check

# Jobs import the gapwood that started them, so one environment serves every copy of it.
packages=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo 'import os, sys; "GAPWOOD_PATH" in os.environ and sys.path.append(os.environ["GAPWOOD_PATH"])' \
  >"$packages/gapwood.pth"
