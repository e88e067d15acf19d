from pathlib import Path

import pytest
import yaml
from snakemake.utils import update_config

from gapwood.studies.config import load_config


def configured(overlay="{}"):
    raw = yaml.safe_load((Path(__file__).parents[2] / "config.yaml").read_text())
    update_config(raw, yaml.safe_load(overlay))
    return load_config(raw)


def test_the_scales_differ_in_data_sizes_and_folders():
    quick, full = configured(), configured("scale: full")
    assert (quick.folder("results"), full.folder("results")) == ("results", "results/full")
    assert (quick.trees.data.credit, full.trees.data.credit) == ("credit_complete", "credit")
    assert (full.generated["liquidity"].n_rows, full.trees.folds) == (20_000, 5)
    assert full.trees.search.stages[0].step == [0.1, 0.3, 1.0]


def test_a_plain_value_holds_at_both_scales():
    assert configured("{scale: full, trees: {folds: 4}}").trees.folds == 4
    assert configured("trees: {default: {gamma: 0}}").trees.default.model_dump() == {"gamma": 0}


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ("sede: 2", "sede: unknown key"),
        ("trees: {triage: {costs: {mis: 2}}}", "trees.triage.costs.mis: unknown key"),
        ("scale: large", "scale: Input should be 'quick' or 'full'"),
        ("seed: -1", "seed: "),
        ("data_dir: no/such/folder", "no/such/folder is not a folder"),
        ("trees: {folds: {full: 1}}", r"trees.folds: .* \(at scale full\)"),
        ("trees: {folds: {ful: 4}}", "trees.folds: .*just the keys quick and full"),
        ("trees: {data: {firms: poland}}", "no data set is named poland"),
        ("trees: {data: {credit: pbc}}", "different data sets"),
        ("trees: {triage: {low: 0.9}}", "low must not exceed high"),
        ("trees: {triage: {costs: {miss: 0}}}", "miss must exceed caught"),
        ("trees: {search: {stages: [{moves: [[0.5, 0.5, 0.5, 0]]}]}}", "must sum to 1"),
        ("masks: {rates: [25]}", "masks.rates.0"),
        ("generated: {heart: {generator: xor, n_rows: 9}}", "name of a real data set"),
        ("generated: {twin: {generator: liquidity, n_rows: 9, gap_rate: 0.1}}", "unknown key"),
    ],
)
def test_a_mistake_is_refused_by_its_key(overlay, message):
    with pytest.raises(ValueError, match=message):
        configured(overlay)
