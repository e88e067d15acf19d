"""Generated stand-ins for the arena's files."""

import numpy as np
import pandas as pd

METHODS = {"AutoGluon 1.4 (best, 4h)": 0.2, "CAT (default)": 0.3, "<b>other</b>": 0.4}
METRICS = {"two": "roc_auc", "three": "log_loss", "number": "rmse"}


def write_arena(folder, n_rows=1000):
    folder.mkdir()
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, n_rows))
    kind = pd.Categorical(["only in a test row", *rng.choice(["a", "b"], n_rows - 1)])
    table = pd.DataFrame({"x": x, "z": z, "kind": kind, "test": np.arange(n_rows) % 3 == 0})
    y = x + noise
    targets = pd.qcut(y, 2, ["no", "yes"]), pd.qcut(y, 3, ["low", "middle", "high"]), y
    for name, target in zip(METRICS, targets, strict=True):
        table.assign(target=target).to_parquet(folder / f"{name}.parquet")
    listed = {"name": list(METRICS), "rows": n_rows, "columns": 3, "source": "generated"}
    pd.DataFrame(listed).to_csv(folder / "credits.csv", index=False)
    rows = [(t, m, METRICS[t], METHODS[m], 60, False) for t in METRICS for m in METHODS]
    columns = ["dataset", "method", "metric", "metric_error", "time_train_s", "imputed"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "published.csv", index=False)
    return folder
