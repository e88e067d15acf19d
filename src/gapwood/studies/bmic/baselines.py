"""What can be said of a month without a model. Each gives (months, labels) probabilities."""

import numpy as np
import pandas as pd

from gapwood.studies.bmic.designs import Split


def label_shares(labels: np.ndarray, n_labels: int) -> np.ndarray:
    """With one more month of each label, so that none is impossible."""
    return (np.bincount(labels, minlength=n_labels) + 1) / (len(labels) + n_labels)


def majority(split: Split) -> np.ndarray:
    shares = label_shares(split.labels[split.training], split.n_labels)
    return np.tile(shares, (len(split.labels), 1))


def last_month(split: Split) -> np.ndarray:
    """The latest known label, with the chance that a label stays between two training months."""
    following = split.training[np.isin(split.training - 1, split.training)]
    stays = np.sum(split.labels[following] == split.labels[following - 1])
    # However rarely labels stay, this baseline says that they do.
    chance = max((stays + 1) / (len(following) + 2), 1.01 / split.n_labels)
    known = split.is_forecast | ~np.isin(np.arange(len(split.labels)), split.test)
    before = (
        pd.Series(split.labels)
        .where(known & (split.labels >= 0))
        .ffill()
        .shift()
        .to_numpy()[:, None]
    )
    same = np.where(before == np.arange(split.n_labels), chance, (1 - chance) / len(split.cuts))
    return np.where(np.isnan(before), majority(split), same)
