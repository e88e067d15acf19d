"""What the sampler's tables show, in sentences."""

from collections.abc import Mapping

import pandas as pd

from gapwood.pipeline.tables import number

_SOLVED = 0.1


def findings(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    bias = tables["sweeping_bias"].groupby("sweeping")["total_variation"].max()
    loss = tables["parity"].query("sampler == 'default'")["log_loss"]
    return [
        "On tables small enough to list every tree, the share of draws that are misplaced is up to "
        f"{bias['as printed']:.1%} with the paper's sweeping strategy, and up to "
        f"{bias['burn-in only']:.1%} with ours, sampling noise included.",
        f"On three-way parity among 20 noise columns, our defaults reach a held-out log loss of at "
        f"most {_SOLVED} in {(loss <= _SOLVED).sum()} of {len(loss)} runs (worst: "
        f"{number(loss.max())}; guessing scores 0.693).",
    ]
