import numpy as np
import pytest
import torch

from mmflowu.ops import destinations, flip_flow, is_inside, resize_flow, transform_flow, warp
from mmflowu.structures import FlowField


def constant(dx, dy, height, width):
    return torch.tensor([dx, dy], dtype=torch.float32).view(1, 2, 1, 1).expand(1, 2, height, width)


@pytest.mark.parametrize('size', [(1, 1), (5, 7), (36, 63)])
def test_zero_flow_warps_to_the_identity(size):
    features = torch.rand(1, 3, *size)
    warped, inside = warp(features, constant(0, 0, *size))
    torch.testing.assert_close(warped, features, atol=1e-5, rtol=0)
    assert inside.all()


def test_flow_points_from_the_key_frame_to_the_reference():
    ref = torch.zeros(1, 1, 6, 8)
    ref[0, 0, 2, 5] = 1  # The key frame has this point at x = 3, y = 3.
    warped, inside = warp(ref, constant(2, -1, 6, 8))
    assert warped[0, 0, 3, 3] == pytest.approx(1)
    assert warped.sum() == pytest.approx(1)
    assert inside[0].tolist() == [[y >= 1 and x < 6 for x in range(8)] for y in range(6)]


def test_fractions_are_interpolated():
    warped, _ = warp(torch.tensor([[[[0.0, 10, 30]]]]), constant(0.25, 0, 1, 3))
    assert warped.flatten().tolist() == pytest.approx([2.5, 15, 30])


def test_padding_is_outside_the_frame():
    inside = is_inside(destinations(constant(1, 0, 1, 4)), (1, 2.75))
    assert inside.flatten().tolist() == [True, True, False, False]


@pytest.mark.parametrize('seed', range(5))
def test_transform_is_the_matrix_product(seed):
    rng = np.random.default_rng(seed)
    a, vector, root = rng.normal(size=(2, 2)), rng.normal(size=2), rng.normal(size=(2, 2))
    cov = root @ root.T
    flow, mapped = transform_flow(
        torch.tensor(vector).view(1, 2, 1, 1), a.tolist(), torch.tensor(cov).view(1, 2, 2, 1, 1)
    )
    np.testing.assert_allclose(flow.flatten(), a @ vector)
    np.testing.assert_allclose(mapped.view(2, 2), a @ cov @ a.T)


@pytest.mark.parametrize(('horizontal', 'axis'), [(True, -1), (False, -2)])
def test_flipped_flow_warps_flipped_frames(horizontal, axis):
    ref, flow = torch.rand(1, 3, 6, 9), torch.randn(1, 2, 6, 9)
    flipped, _ = warp(ref.flip(axis), flip_flow(flow, horizontal))
    torch.testing.assert_close(flipped, warp(ref, flow)[0].flip(axis))


def test_resizing_scales_each_axis():
    torch.testing.assert_close(resize_flow(constant(2, 3, 4, 10), (12, 5)), constant(1, 9, 12, 5))


def test_resampling_keeps_the_motion_in_pixels():
    cov = torch.tensor([[9.0, 2], [2, 16]]).view(1, 2, 2, 1, 1).expand(1, 2, 2, 4, 4)
    field = FlowField(constant(1, -2, 4, 4), cov, (8, 8))
    other = field.resample((2, 8), (16, 4))
    torch.testing.assert_close(other.flow, constant(2, -1, 2, 8))
    assert other.cov[0, :, :, 0, 0].tolist() == [[36, 2], [2, 4]]
    assert field.std().unique().tolist() == other.std().unique().tolist() == [8 * 5]  # Eq. 7


def test_resampling_reads_at_the_cell_centres():
    flow = torch.rand(1, 2, 5, 6)  # The frame ends inside the last row of the coarser grid.
    coarse = FlowField(flow, None, (8, 8)).resample((3, 3), (16, 16)).flow
    torch.testing.assert_close(coarse, torch.nn.functional.avg_pool2d(flow, 2, ceil_mode=True) / 2)


@pytest.mark.parametrize('seed', range(5))
def test_a_chains_covariance_covers_errors_of_any_correlation(seed):
    first, second = torch.randn(2, 50, 2, 4, generator=torch.Generator().manual_seed(seed))
    first[0] = second[1] = 0  # A flow may be certain.
    second[2] = 3 * first[2]  # The same mistake twice, for which the bound is exact.

    def field(mix):  # The error is `mix` times four random numbers that both flows share.
        return FlowField(torch.zeros(50, 2, 1, 1), (mix @ mix.mT)[..., None, None], (8, 8))

    chain, true = field(first).then(field(second)), field(first + second)
    assert torch.linalg.eigvalsh((chain.cov - true.cov)[..., 0, 0]).min() > -1e-4
    torch.testing.assert_close(chain.std(), field(first).std() + field(second).std())
    torch.testing.assert_close(chain.cov[:3], true.cov[:3])
