import numpy as np
import pytest
import scipy.ndimage
import torch

from mmflowu.ops import cell_centres, matrices
from mmflowu.ops.filters import blur, blur_widely, enlarge, halve, median, pool
from mmflowu.ops.pooling import pool_evidence

SIZES = pytest.mark.parametrize('size', [(1, 1), (6, 9), (13, 8)])


def separable(x, kernel, origin=0):
    for axis in (-2, -1):
        x = scipy.ndimage.correlate1d(
            x, np.divide(kernel, sum(kernel)), axis, mode='nearest', origin=origin
        )
    return x


@SIZES
def test_the_kernels(size):
    x = torch.rand(2, 3, *size)
    np.testing.assert_allclose(halve(x), separable(x, [1, 3, 3, 1], -1)[..., ::2, ::2], atol=1e-6)
    np.testing.assert_allclose(pool(x), separable(x, [1, 1], -1)[..., ::2, ::2], atol=1e-6)
    np.testing.assert_allclose(blur(x, (1, 2, 3)), separable(x, [1, 1, 1, 2, 1, 1, 1]), atol=1e-6)
    columns = scipy.ndimage.median_filter(x, (1, 1, 3, 1), mode='nearest')
    np.testing.assert_equal(
        median(x).numpy(), scipy.ndimage.median_filter(columns, (1, 1, 1, 3), mode='nearest')
    )
    assert blur_widely(x, 3).shape == x.shape


def test_a_pyramid_does_not_shift_the_image():
    ramp = cell_centres((17, 20), 'cpu')[None]
    inner = np.s_[..., 4:-4, 4:-4]
    torch.testing.assert_close(enlarge(halve(ramp), (17, 20))[inner], ramp[inner])


def test_evidence_adds_up_to_the_weighted_mean():
    def evidence(information, mean):
        return matrices.information_form(
            *(torch.tensor(v).view(1, -1, 1, 1) for v in (information, mean))
        )

    mean, cov = matrices.moments(evidence([3.0, 1, 2], [1.0, 0]) + evidence([1.0, 0, 2], [0.0, 4]))
    inverse = np.linalg.inv([[4, 1], [1, 4]])
    np.testing.assert_allclose(matrices.unpack(cov).view(2, 2), inverse, rtol=1e-6)
    np.testing.assert_allclose(mean.flatten(), inverse @ [3, 1 + 8], rtol=1e-6)


def test_an_unsure_cell_follows_the_neighbour_of_its_own_colour():
    flow = torch.tensor([5.0, 0, -5]).expand(1, 2, 1, 3)
    information = torch.tensor([1.0, 0, 1]).view(1, 3, 1, 1) * torch.tensor([1, 1e-6, 1])
    colours = torch.tensor([0.0, 0, 255]).expand(1, 3, 1, 3)
    pooled = pool_evidence(matrices.information_form(information, flow), colours, (1,))
    assert pooled[0, 0, 0].tolist() == pytest.approx([5, 5, -5], abs=1e-3)
