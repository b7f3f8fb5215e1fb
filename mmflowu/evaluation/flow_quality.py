"""The quality of one pair's flow and uncertainty, over its P pixels with ground truth."""

import numpy as np

# The shares of the pixels that sparsification removes, and the probabilities of the regions.
REMOVED = np.arange(100) / 100
PROBABILITIES = np.arange(1, 100) / 100


def sparsification(errors: np.ndarray, uncertainty: np.ndarray) -> np.ndarray:
    """Return the mean error, relative to the whole, as the most uncertain pixels are removed.

    Pixels of equal uncertainty go together, so a constant uncertainty gives a curve of ones.
    """
    if not errors.any():
        return np.ones(len(REMOVED))
    order = np.argsort(uncertainty)
    ends = np.append(np.flatnonzero(np.diff(uncertainty[order])), len(order) - 1)
    totals = errors[order].cumsum(dtype=float)[ends]
    kept = len(errors) * (1 - REMOVED)
    return (
        np.interp(kept, np.append(0, ends + 1), np.append(0, totals))
        / kept
        / errors.mean(dtype=float)
    )


def gaussian_fit(difference: np.ndarray, cov: np.ndarray) -> tuple[float, np.ndarray]:
    """Judge ``(2, 2, P)`` covariances by the ``(2, P)`` errors that they should describe.

    Returns:
        The mean negative log-likelihood, and the share of the errors that lie within the region of
        each of ``PROBABILITIES``.
    """
    (x, y), ((xx, xy), (_, yy)) = difference.astype(float), cov.astype(float)
    determinant = xx * yy - xy**2
    distance = (yy * x**2 - 2 * xy * x * y + xx * y**2) / determinant  # Mahalanobis, squared.
    nll = np.log(2 * np.pi) + 0.5 * np.mean(distance + np.log(determinant))
    radii = -2 * np.log1p(-PROBABILITIES)  # The quantiles of chi-squared with two degrees.
    return float(nll), np.searchsorted(np.sort(distance), radii, side='right') / len(distance)
