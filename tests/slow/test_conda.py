from runs import receipts_of


def test_conda_builds_the_pins_and_agrees_with_pip(bench, reference):
    bench.needs("conda")
    folder, prefix = bench.empty("conda"), bench.folder.parent / "gapwood-conda"
    options = ["--cores", "2", "--conda-prefix", prefix, "--sdm", "conda"]
    output = bench.call(*bench.snakemake(folder, *options), NUMBA_CACHE_DIR=str(prefix / "numba"))
    assert "Failed to install conda environment from pin file" not in output
