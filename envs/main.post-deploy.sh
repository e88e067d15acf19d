#!/usr/bin/env bash
# Snakemake runs this in the new environment, in whichever folder the run is in.
set -euo pipefail

# conda-forge has none of these at a version that gapwood accepts on this Python. Its optuna is
# of an earlier major version than that of requirements.txt, and tries other settings from one seed.
python -m pip install --quiet --no-deps \
  arviz-stats==0.8.0 \
  chardet==7.8.0 \
  clevercsv==0.8.5 \
  optuna==5.1.0 \
  pgmpy==1.1.2 \
  pyreadstat==1.3.9 \
  python-calamine==0.12.0 \
  stochtree==0.4.5
python -m pip check

# Jobs import the gapwood that started them, so one environment serves every copy of it.
packages=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo 'import os, sys; "GAPWOOD_PATH" in os.environ and sys.path.append(os.environ["GAPWOOD_PATH"])' \
  >"$packages/gapwood.pth"
