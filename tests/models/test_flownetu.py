import math

import pytest
import torch
from torch.distributions import Normal

from mmflowu.errors import InputError
from mmflowu.loading import check_start, load_part
from mmflowu.models import FlowNetU
from mmflowu.models.flow.losses import endpoint_error, gaussian_nll, pool_target


def frames(*size):
    return torch.randint(256, (2, 2, 3, *size), dtype=torch.uint8).unbind()


def with_constant_heads(net, raw):
    """Make every level predict ``raw``, in the network's own units."""
    for name, module in net.named_children():
        if name.startswith('predict_flow'):
            values = torch.tensor(raw).view(1, -1, 1, 1)
            module.register_forward_hook(lambda _, __, out, v=values: out * 0 + v)
    return net


def test_nll_is_the_gaussian_log_density():
    flow, log_var, target = torch.randn(3, 2, 2, 4, 5)
    density = Normal(flow, (log_var / 2).exp()).log_prob(target).sum(1)
    expected = -density - math.log(2 * math.pi)
    torch.testing.assert_close(gaussian_nll(flow, log_var, target), expected)


@pytest.mark.parametrize('beta', [0, 0.5, 1])
def test_the_best_variance_is_the_squared_error(beta):
    log_var = torch.full((1, 2, 1, 1), math.log(9), requires_grad=True)
    flow = torch.full((1, 2, 1, 1), 3.0, requires_grad=True)
    gaussian_nll(flow, log_var, torch.zeros(1, 2, 1, 1), beta).backward()
    assert log_var.grad.abs().max() < 1e-5
    assert flow.grad.flatten().tolist() == pytest.approx([3 / 9 * 9**beta] * 2)


def test_endpoint_error():
    assert endpoint_error(torch.tensor([3.0, 4]).view(1, 2, 1, 1), torch.zeros(1, 2, 1, 1)) == 5


def test_unknown_vectors_stay_out_of_the_target():
    target = torch.tensor([2, math.nan, math.nan, math.nan, 7]).expand(1, 2, 1, 5)
    pooled, known = pool_target(target, 2)
    assert known.flatten().tolist() == [True, False, True]
    assert pooled[0, 0, 0].tolist() == [2, 0, 7]


@pytest.mark.parametrize('size', [(1, 1), (7, 130), (65, 33), (64, 128)])
@pytest.mark.parametrize('downscale', [1, 2])
def test_any_size_works(size, downscale):
    net, pair = FlowNetU(width=0.05, downscale=downscale), frames(*size)
    field, stride = net(*pair), 4 * downscale
    grid = tuple(math.ceil(length / stride) for length in size)
    assert field.stride == (stride, stride)
    assert field.flow.shape == (2, 2, *grid)
    assert field.cov.shape == (2, 2, 2, *grid)
    assert (torch.linalg.eigvalsh(field.cov.permute(0, 3, 4, 1, 2)) > 0).all()
    assert net.loss(*pair, torch.randn(2, 2, *size))['loss_flow'].isfinite()


@pytest.mark.parametrize('downscale', [1, 2])
@torch.no_grad()
def test_loss_and_output_agree_on_direction_and_scale(downscale):
    net = with_constant_heads(FlowNetU(False, 0.05, downscale), [0.15, -0.2])
    pair = frames(40, 48)
    flow = net(*pair).resample((40, 48), (1, 1)).flow
    assert flow[0, :, 0, 0].tolist() == pytest.approx([3 * downscale, -4 * downscale])
    assert net.loss(*pair, flow)['loss_flow'] == pytest.approx(0, abs=1e-5)
    assert net.loss(*pair, 0 * flow)['loss_flow'] == pytest.approx(0.25)
    assert net.loss(*pair, 0 * flow)['epe'] == pytest.approx(5 * downscale)


def test_the_loss_is_the_likelihood_of_the_reported_covariance():
    net = with_constant_heads(FlowNetU(width=0.05), [0.1, 0.2, 1.0, -1.0])
    pair = frames(32, 32)
    field = net(*pair).resample((32, 32), (1, 1))
    std = field.cov[0, :, :, 0, 0].diagonal().sqrt()
    density = Normal(torch.tensor([2.0, 4.0]) / 20, std / 20).log_prob(torch.zeros(2)).sum()
    loss = net.loss(*pair, torch.zeros(2, 2, 32, 32))['loss_flow']
    torch.testing.assert_close(loss, -density - math.log(2 * math.pi))


def test_levels_are_weighted_from_fine_to_coarse():
    net = with_constant_heads(FlowNetU(False, 0.05), [0.0, 0.0])
    net.predict_flow.register_forward_hook(lambda _, __, out: out + 0.5**0.5)
    loss = net.loss(*frames(64, 64), torch.zeros(2, 2, 64, 64))['loss_flow']
    assert loss.item() == pytest.approx(4 / 9)


@pytest.mark.parametrize(('raw', 'std'), [(-1e4, 0.01), (1e4, 400)])
def test_the_variance_is_bounded(raw, std):
    net = with_constant_heads(FlowNetU(width=0.05), [0.0, 0.0, raw, raw])
    assert (net(*frames(8, 8)).std() / 2**0.5).flatten()[0].item() == pytest.approx(std, rel=1e-3)


def test_coarse_variances_are_passed_down():
    net = FlowNetU(width=0.05)
    net(*frames(64, 64)).flow.sum().backward()
    for level in (3, 4, 5, 6):
        assert net.get_submodule(f'predict_flow{level}').conv.weight.grad[2:].abs().sum() > 0


def test_flownets_has_mmtrackings_parameters():
    with torch.device('meta'):
        shapes = {name: tuple(p.shape) for name, p in FlowNetU(False).state_dict().items()}
    assert len(shapes) == 2 * 10 + 3 * 4 + 1
    assert shapes['conv1.0.conv.weight'] == (64, 6, 7, 7)
    assert shapes['conv3.1.conv.weight'] == (256, 256, 3, 3)
    assert shapes['conv6.1.conv.bias'] == (1024,)
    assert shapes['deconv4.conv.weight'] == (1026, 256, 4, 4)
    assert shapes['upsample_flow2.conv.weight'] == (2, 2, 4, 4)
    assert shapes['predict_flow3.conv.weight'] == (2, 386, 3, 3)
    assert shapes['predict_flow.conv.weight'] == (2, 194, 3, 3)


def test_flownets_is_a_leading_slice_of_flownetu():
    plain, uncertain = FlowNetU(False, 0.1), FlowNetU(True, 0.1)
    for name, weight in uncertain.state_dict().items():
        source = plain.state_dict()[name]
        weight.zero_()[tuple(map(slice, source.shape))] = source
    pair = frames(50, 70)
    assert plain(*pair).cov is None
    torch.testing.assert_close(uncertain(*pair).flow, plain(*pair).flow, atol=1e-7, rtol=1e-4)


def test_init_weights_keeps_the_flow_small():
    net = FlowNetU(width=0.25)
    net.init_weights()
    assert net(*frames(64, 64)).flow.abs().max() < 0.25


def test_frames_of_different_sizes_are_refused():
    with pytest.raises(InputError, match='one shape'):
        FlowNetU(width=0.05)(frames(8, 8)[0], frames(8, 9)[0])


def test_flownets_weights_start_flownetu_with_the_flow_unchanged():
    plain, ours = FlowNetU(variance=False, width=0.125), FlowNetU(width=0.125)
    load_part(ours, '', plain.state_dict(), 'FlowNetS', check_start)
    key, ref = 255 * torch.rand(2, 1, 3, 70, 90)
    torch.testing.assert_close(ours(key, ref).flow, plain(key, ref).flow)
    with pytest.raises(InputError, match='another shape'):  # For testing, its variance is no use.
        load_part(ours, '', plain.state_dict(), 'FlowNetS')
