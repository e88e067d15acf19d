from pathlib import Path

import matplotlib
import pandas as pd

from gapwood.pipeline.jobs import logged
from gapwood.plots.style import plain, save_figure, styled
from gapwood.plots.tree import plot_tree

with logged(snakemake) as job, styled():
    matplotlib.use("agg")
    for name in job.params.names:
        label, model = pd.read_pickle(job.input[name])
        figure = plot_tree(model, max_depth=3).figure
        figure.suptitle(plain(label))
        save_figure(figure, job.output[f"tree_{name}"])
        Path(job.output[f"rules_{name}"]).write_text(f"{label}\n\n{model.rules()}\n", "utf-8")
