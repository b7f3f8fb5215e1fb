"""Precision-recall plots of several runs."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from mmflowu.evaluation.comparison import RECALLS, Run, mean_precision
from mmflowu.evaluation.motion import MOTIONS


def plot_precision_recall(runs: Mapping[str, Run], protocol: str, path: Path) -> None:
    """Draw a panel for each motion range."""
    figure = Figure(figsize=(9, 7), layout='constrained')
    figure.suptitle(f'Mean over the classes, protocol {protocol}')
    for axes, motion in zip(figure.subplots(2, 2).flat, MOTIONS, strict=True):
        curves = [mean_precision(run, motion) for run in runs.values()]
        lines = [axes.plot(RECALLS, curve)[0] for curve in curves if curve is not None]
        title = motion if lines else f'{motion}: no objects'
        axes.set(title=title, xlabel='Recall', ylabel='Precision', xlim=(0, 1), ylim=(0, 1.02))
        axes.grid(alpha=0.3)
        if lines:
            for text in axes.legend(lines, list(runs), loc='lower left').get_texts():
                text.set_parse_math(False)
    figure.savefig(path, dpi=120)
