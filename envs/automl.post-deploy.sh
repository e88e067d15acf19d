#!/usr/bin/env bash
# conda-forge has only an earlier AutoGluon.
set -euo pipefail

python -m pip install --quiet --no-deps \
  "xgboost-cpu==3.2.0; sys_platform != 'darwin'" "xgboost==3.2.0; sys_platform == 'darwin'" \
  autogluon-common==1.6.3 autogluon-core==1.6.3 autogluon-features==1.6.3 \
  autogluon-tabular==1.6.3 boto3==1.45.11 botocore==1.45.11 catboost==1.2.10 \
  certifi==2026.10.19.post1 charset-normalizer==3.5.3 cloudpickle==3.1.3 contourpy==1.3.3 \
  cycler==0.12.1 fonttools==4.69.1 graphviz==0.21 idna==3.22 jmespath==1.1.0 joblib==1.6.0 \
  kiwisolver==1.5.1 lightgbm==4.7.0 matplotlib==3.11.2 narwhals==2.31.0 pandas==2.3.3 \
  pillow==13.0.0 plotly==7.3.0 psutil==7.2.2 pyarrow==24.0.0 pyparsing==3.3.4 \
  python-dateutil==4.0.0 pytz==2026.6 pyyaml==6.0.5 requests==2.34.2 s3transfer==0.19.5 \
  scikit-learn==1.9.1 scipy==1.17.1 six==1.17.0 threadpoolctl==3.8.0 tqdm==4.70.2 tzdata==2026.6 \
  urllib3==2.8.1
python -m pip check
