BMIC = SETTINGS.bmic
BMIC_RUNS = f"{RESULTS}/bmic/runs"
BMIC_SERIES = BMIC.available(SETTINGS.data_dir)


def of_series(name):
    return [f"{BMIC_RUNS}/{series}/{name}" for series in BMIC_SERIES]


def series_file(wildcards):
    path = BMIC_SERIES[wildcards.series].path(SETTINGS.data_dir)
    return own_file(path)(wildcards) if path else {}
