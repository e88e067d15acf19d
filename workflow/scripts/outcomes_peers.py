"""Times a quantile forest or NGBoost on one thread. Its environment has no gapwood.

Arguments: FOLDER TASK SEED PERCENTILES...
Reads FOLDER/x, y and new; writes FOLDER/out: the CPU seconds, then each row's quantiles.
"""

import sys
import time
from pathlib import Path

import numpy as np
from ngboost import NGBRegressor, distns
from quantile_forest import RandomForestQuantileRegressor
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

folder, task, seed = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
levels = np.array(sys.argv[4:], float) / 100
X, y, new = (np.loadtxt(folder / name, ndmin=2) for name in ("x", "y", "new"))


def forest() -> np.ndarray:
    model = RandomForestQuantileRegressor(
        300, min_samples_leaf=10, max_features=1 / 3, random_state=seed
    )
    return model.fit(X, y[:, 0]).predict(new, quantiles=levels.tolist())


def ngboost(*distributions: type) -> np.ndarray:
    """Of the distributions, the one with the least pinball loss on the validation rows."""
    fit_X, check_X, fit_y, check_y = train_test_split(X, y, test_size=0.15, random_state=seed)
    options = []
    for own in distributions:
        model = NGBRegressor(
            own, n_estimators=1000, learning_rate=0.05, verbose=False, random_state=seed
        )
        model.fit(fit_X, fit_y[:, 0], check_X, check_y[:, 0], early_stopping_rounds=15)
        found = model.pred_dist(np.vstack([check_X, new]), max_iter=model.best_val_loss_itr + 1)
        checked, quantiles = np.split(found.dist.ppf(levels[:, None]).T.clip(0), [len(check_X)])
        misses = check_y - checked
        options.append((np.maximum(levels * misses, (levels - 1) * misses).mean(), quantiles))
    return min(options, key=lambda option: option[0])[1]


with threadpool_limits(1):
    start = time.process_time()
    quantiles = {
        "forest": forest,
        "ngboost_count": lambda: ngboost(distns.Normal, distns.Poisson),
        "ngboost_cost": lambda: ngboost(distns.Normal, distns.Exponential),
    }[task]()
    np.savetxt(folder / "out", np.append(time.process_time() - start, quantiles))
