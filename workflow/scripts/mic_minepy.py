"""minepy's values and CPU times. Its environment has an older Python, and no gapwood."""

import json
import sys
import time
from pathlib import Path

cases, output = map(Path, sys.argv[1:])
records = []
try:
    from minepy import MINE
except ImportError as error:
    print(f"Not measured: {error}. With --sdm conda, Snakemake installs minepy.")
else:
    for case in json.loads(cases.read_text(encoding="utf-8")):
        for estimator, name in (("approx", "mic_approx"), ("e", "mic_e")):
            mine, seconds = MINE(alpha=0.6, c=15, est=name), []
            for _ in range(case["repeats"]):
                start = time.process_time()
                mine.compute_score(case["x"], case["y"])
                seconds.append(time.process_time() - start)
            found = {"mic": mine.mic(), "tic": mine.tic(), "seconds": min(seconds)}
            records.append(
                {"data": case["data"], "rows": len(case["x"]), "estimator": estimator} | found
            )
output.write_text(json.dumps(records), encoding="utf-8")
