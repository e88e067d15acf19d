"""One job of the leaderboard."""

from collections.abc import Mapping
from typing import Any

from gapwood.benchmarks.entrants import Entrant, compete
from gapwood.datasets.dataset import Dataset
from gapwood.datasets.leaderboard import load_recipe


def run_entrants(job: Any, entrants: Mapping[str, Entrant]) -> None:
    name = job.wildcards.table
    data = Dataset.read(job.input.data[0]) if job.input.data else load_recipe(name)
    table = compete(data, entrants, job.params.n_folds, job.params.seed)
    table.assign(table=name).to_parquet(job.output[0], index=False)
