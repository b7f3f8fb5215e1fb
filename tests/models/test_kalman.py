import itertools

import cv2
import numpy as np
import pytest
import torch

from mmflowu.datasets.textures import texture
from mmflowu.errors import InputError
from mmflowu.models import KalmanFlow
from mmflowu.models.flow import build_estimator
from mmflowu.models.flow.kalman.estimator import _advance, _predict
from mmflowu.models.flow.kalman.measurement import Level
from mmflowu.ops import matrices
from mmflowu.structures import FlowField

PRESETS = pytest.mark.parametrize('name', ['kalman', 'kalman-fast', 'kalman-plain'])
INNER = np.s_[..., 32:-32, 32:-32]


def tensor(image):
    return torch.from_numpy(np.atleast_3d(image)).permute(2, 0, 1).expand(3, -1, -1)[None]


def shifted(dx, dy, number=1):
    shift = np.array([[1, 0, dx], [0, 1, dy]], float)
    return tensor(cv2.warpAffine(texture(number), shift, (192, 160), borderMode=cv2.BORDER_REFLECT))


def estimate(name, key, ref):
    return build_estimator(name)(key, ref).resample(key.shape[-2:], (1, 1))


def eigenvalues(field):
    return torch.linalg.eigvalsh(field.cov.permute(0, 3, 4, 1, 2).double())


def error(field, dx, dy):
    return (field.flow - torch.tensor([dx, dy]).view(2, 1, 1))[INNER].norm(dim=1).mean()


@PRESETS
@pytest.mark.parametrize('motion', [(0.5, -0.25), (-3, 2), (9.5, 6)])
def test_a_translation_is_recovered(name, motion):
    assert error(estimate(name, shifted(0, 0), shifted(*motion)), *motion) < 0.2


@PRESETS
def test_identical_frames_give_zero_flow(name):
    assert estimate(name, shifted(0, 0), shifted(0, 0)).flow.abs().max() < 0.01


@PRESETS
def test_a_blank_region_has_a_large_finite_covariance(name):
    frame = shifted(0, 0).clone()
    frame[..., 64:] = 90
    std = estimate(name, frame, frame).std()[0]
    assert std.isfinite().all()
    assert std[:, 160:].min() > 3 * max(1, std[:, :48].median())


@PRESETS
@pytest.mark.parametrize('degrees', [0, 30, 90, 135])
def test_a_straight_edge_gives_an_ellipse_along_it(name, degrees):
    along = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    y, x = np.mgrid[-80:80, -80:80]
    frame = tensor(np.float32(128 + 80 * np.tanh((y * along[0] - x * along[1]) / 3)))
    values, vectors = np.linalg.eigh(estimate(name, frame, frame).cov[0, :, :, 80, 80])
    assert values[1] > 10 * values[0] > 0
    assert abs(vectors[:, 1] @ along) > 0.99


@PRESETS
@pytest.mark.parametrize('size', [(1, 1), (2, 3), (1, 70), (19, 21), (75, 133)])
@pytest.mark.parametrize('levels', [2, 256])
def test_covariances_are_positive_definite_on_any_input(name, size, levels):
    key, ref = torch.randint(levels, (2, 2, 3, *size)) * (255 // (levels - 1))
    field = estimate(name, key.byte(), ref.byte())
    assert field.flow.isfinite().all()
    assert (eigenvalues(field) > 0).all()


@PRESETS
def test_a_pair_does_not_depend_on_its_batch_or_on_autocast(name):
    keys, refs = (torch.cat([shifted(d, 0), shifted(0, -2 * d, 2)]) for d in (0, 2))
    with torch.autocast('cpu', torch.bfloat16):
        together = build_estimator(name)(keys, refs)
    alone = build_estimator(name)(keys[1:], refs[1:])
    assert (together.flow[1:] - alone.flow).abs().mean() < 1e-3


def test_the_update_is_the_kalman_update():
    """On a ramp the model is linear, so the textbook gain form must give the same result."""
    y, x = torch.meshgrid(torch.arange(40.0), torch.arange(40.0), indexing='ij')
    slope, truth = np.array([3.0, -2.0]), np.array([0.4, -0.3])
    key = (slope[0] * x + slope[1] * y)[None, None]
    level = Level(key, key - float(slope @ truth), estimate_noise=False, narrow=False)
    mean, cov = np.array([0.1, 0.2]), np.array([[2.0, 0.5], [0.5, 1.0]])

    def everywhere(values):
        return torch.tensor(values).float().view(1, -1, 1, 1).expand(1, -1, 40, 40)

    flow, packed = KalmanFlow(smoothness=False)._update(
        level, everywhere(mean), everywhere([2.0, 0.5, 1.0]), iterations=2
    )
    cov = np.linalg.inv(np.linalg.inv(cov) + np.eye(2) / 16)  # The cap on the prior's variance.
    gain = cov @ slope / (slope @ cov @ slope + 2500 / 250)
    np.testing.assert_allclose(
        flow[0, :, 20, 20], mean + gain * (slope @ (truth - mean)), atol=1e-4
    )
    posterior = matrices.unpack(packed)[0, :, :, 20, 20]
    np.testing.assert_allclose(posterior, cov - np.outer(gain, slope @ cov), atol=1e-4)


def test_the_transition_doubles_the_flow_and_quadruples_the_covariance():
    flow, cov = _predict(torch.ones(1, 2, 2, 2), torch.ones(1, 3, 2, 2), (3, 4))
    assert flow.unique().tolist() == [2]
    assert cov[0, :, 2, 3].tolist() == pytest.approx([4.4, 4, 4.4])


def test_flow_and_covariance_travel_with_their_points():
    cov = torch.arange(8.0).expand(1, 2, 2, 1, 8)
    moved = _advance(
        FlowField(torch.tensor([2.0, 0]).view(1, 2, 1, 1).expand(1, 2, 1, 8), cov, (1, 1))
    )
    assert moved.cov[0, 0, 0, 0].tolist() == pytest.approx([0, 0, 0, 1, 2, 3, 4, 5])


@pytest.mark.parametrize('name', ['kalman', 'kalman-fast'])
def test_the_previous_pair_helps_in_noise_and_does_no_harm_after_a_cut(name):
    model = build_estimator(name)
    before = model(shifted(-3, -2), shifted(0, 0))
    noisy = [0.3 * shifted(d * 3, d * 2) + 20 * torch.randn(1, 3, 160, 192) for d in (0, 1)]
    alone, helped = (model.follow(*noisy, p).resample((160, 192), (1, 1)) for p in (None, before))
    assert error(helped, 3, 2) < 0.7 * error(alone, 3, 2)

    cut = model.follow(shifted(0, 0, 2), shifted(-4, 1, 2), before).resample((160, 192), (1, 1))
    assert error(cut, -4, 1) < 0.2


@pytest.mark.parametrize('name', ['kalman-fast', 'flownetu-slim'])
def test_a_preset_serves_fgfa_in_training(build, sample, name):
    model, clip = build(motion=name).train(), torch.cat([shifted(0, 0), shifted(4, 0)])
    loss, log = model.parse_losses(model.loss([clip], [sample(clip)]))
    loss.backward()
    assert 0.4 < log['gate'] < 0.5
    assert all(p.grad.isfinite().all() for p in model.motion.parameters())
    assert model.detector.backbone.conv1.weight.grad.abs().sum() > 0


@PRESETS
def test_covariances_stay_positive_definite_through_graphics_fades_and_cuts(name):
    y, x = np.mgrid[:90, :130]
    stripes = [tensor(np.uint8(255 * ((x + y + 2 * t) % 64 < 32))) for t in (0, 0, 0, 1, 2)]
    frames = [*stripes, 0 * stripes[0], 0 * stripes[0], shifted(0, 0)[..., :90, :130], *stripes[:2]]
    model, field = build_estimator(name), None
    for key, ref in itertools.pairwise(frames):
        field = model.follow(key, ref, field)
        assert field.flow.isfinite().all()
        assert (eigenvalues(field) > 0).all()


@pytest.mark.parametrize('settings', [dict(stride=3), dict(iterations=0)])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        KalmanFlow(**settings)
