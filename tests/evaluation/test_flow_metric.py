import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal

from mmflowu.evaluation.flow_metric import FlowMetric
from mmflowu.evaluation.flow_quality import PROBABILITIES, gaussian_fit, sparsification

COV = np.array([[4.0, -1.5], [-1.5, 1.0]])


def test_sparsification_removes_the_most_uncertain_first():
    errors = np.array([1.0, 7, 3, 5])
    assert sparsification(errors, errors)[::25] == pytest.approx([1, 3 / 4, 2 / 4, 1 / 4])
    assert sparsification(errors, -errors)[::25] == pytest.approx([1, 5 / 4, 6 / 4, 7 / 4])


def test_ties_and_perfect_flow_give_a_flat_curve():
    assert sparsification(np.arange(50.0), np.ones(50)) == pytest.approx(np.ones(100))
    assert sparsification(np.zeros(50), np.arange(50)) == pytest.approx(np.ones(100))


@pytest.mark.parametrize('seed', range(5))
def test_no_ranking_beats_the_oracle(seed):
    errors, uncertainty = np.random.default_rng(seed).random((2, 333))
    assert (
        sparsification(errors, uncertainty.round(1)) >= sparsification(errors, errors) - 1e-12
    ).all()


def test_gaussian_errors_are_calibrated():
    errors = np.random.default_rng(0).multivariate_normal([0, 0], COV, 20_000)
    nll, coverage = gaussian_fit(errors.T, np.repeat(COV[..., None], len(errors), 2))
    assert nll == pytest.approx(-multivariate_normal(cov=COV).logpdf(errors).mean())
    assert coverage == pytest.approx(PROBABILITIES, abs=0.015)


@pytest.mark.parametrize(
    ('extra', 'keys', 'plots'),
    [
        (None, [], []),
        (False, ['AUC', 'oracle_AUC', 'AUSE'], ['sparsification.png']),
        (
            True,
            ['AUC', 'oracle_AUC', 'AUSE', 'NLL', 'coverage_90'],
            ['calibration.png', 'sparsification.png'],
        ),
    ],
)
def test_pairs_count_alike_and_unknown_pixels_not_at_all(tmp_path, extra, keys, plots):
    metric = FlowMetric(plot_dir=tmp_path)
    for truth in ([1.0, 1, 1], [3.0, torch.nan, torch.nan]):
        sample = {
            'gt_flow': torch.tensor([[truth], [[0.0] * 3]]),
            'pred_flow': torch.zeros(2, 1, 3),
        }
        if extra is not None:
            sample.update(
                pred_cov=torch.eye(2).view(2, 2, 1, 1).expand(2, 2, 1, 3), is_calibrated=extra
            )
        metric.process(None, [sample])
    result = metric.evaluate(2)
    assert list(result) == [f'flow/{key}' for key in ('EPE', *keys)]
    assert (result['flow/EPE'], result.get('flow/coverage_90', 0.5)) == (2, 0.5)
    assert sorted(path.name for path in tmp_path.iterdir()) == plots
