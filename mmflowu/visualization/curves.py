"""Plots of how well an uncertainty describes the error."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mmflowu.evaluation.flow_quality import PROBABILITIES, REMOVED


def plot_sparsification(curve: np.ndarray, oracle: np.ndarray, path: Path) -> None:
    """Plot the error that remains as the least trusted pixels are removed."""
    lines = {
        f'By uncertainty (AUC {curve.mean():.3f})': curve,
        f'By true error (AUC {oracle.mean():.3f})': oracle,
    }
    _plot(REMOVED, lines, 'Share of pixels removed', 'Mean error of the rest, relative', path)


def plot_calibration(coverage: np.ndarray, path: Path) -> None:
    """Plot how often the true flow lies in the region of each probability."""
    lines = {'Measured': coverage, 'Perfectly calibrated': PROBABILITIES}
    _plot(PROBABILITIES, lines, 'Probability of the region', 'Share of true vectors in it', path)


def _plot(
    x: np.ndarray, lines: dict[str, np.ndarray], x_label: str, y_label: str, path: Path
) -> None:
    figure = Figure(figsize=(5, 4), layout='constrained')
    axes = figure.subplots()
    for (label, y), style in zip(lines.items(), ('C0-', 'k--'), strict=True):
        axes.plot(x, y, style, label=label)
    axes.set(xlabel=x_label, ylabel=y_label, xlim=(0, 1), ylim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=150)
