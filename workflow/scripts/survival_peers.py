"""Times scikit-survival on one thread. Its environment has no gapwood.

Arguments: FOLDER TASK SEED TIMES...
Reads FOLDER/x, y (time, event) and new; writes FOLDER/out: the CPU seconds, then each curve.
"""

import sys
import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import StandardScaler
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv
from threadpoolctl import threadpool_limits

folder, task, seed = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
times = np.array(sys.argv[4:], float)
X, y, new = (np.loadtxt(folder / name, ndmin=2) for name in ("x", "y", "new"))
folds = KFold(3, shuffle=True, random_state=seed)
model = {
    "forest": RandomSurvivalForest(300, min_samples_leaf=15, random_state=seed),
    "boosting": GradientBoostingSurvivalAnalysis(random_state=seed),
    "cox": GridSearchCV(CoxPHSurvivalAnalysis(), {"alpha": np.logspace(-1, 3, 5)}, cv=folds),
}[task]

with threadpool_limits(1):
    start, scaler = time.process_time(), StandardScaler().fit(X)
    model.fit(scaler.transform(X), Surv.from_arrays(y[:, 1] == 1, y[:, 0]))
    best = getattr(model, "best_estimator_", model)
    curves = [curve(times) for curve in best.predict_survival_function(scaler.transform(new))]
    np.savetxt(folder / "out", np.append(time.process_time() - start, curves))
