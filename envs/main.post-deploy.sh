#!/usr/bin/env bash
# Snakemake runs this in the new environment, from the root of the checkout.
set -euo pipefail
python -m pip install --quiet --require-hashes --no-deps -r envs/requirements.txt
python -m pip install --quiet --no-deps --no-build-isolation -e .
