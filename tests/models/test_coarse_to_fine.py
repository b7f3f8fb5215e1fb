import pytest
import torch

from mmflowu.models import CoarseToFine


@pytest.fixture
def model():
    """Three levels, whose network always finds (1, -2) of their pixels still to go."""
    model = CoarseToFine(dict(type='mmflowu.FlowNetU', width=0.05, variance=False), min_size=16)
    raw = torch.tensor([1, -2]).view(1, 2, 1, 1) / 20
    for name, head in model.net.named_children():
        if name.startswith('predict_flow'):
            head.register_forward_hook(lambda _, __, out: 0 * out + raw)
    return model


@pytest.mark.parametrize(('downscale', 'total'), [(1, 4 + 2 + 1), (2, 4 + 2), (8, 8)])
def test_the_levels_add_up(model, downscale, total):
    model.downscale = downscale
    field = model(*torch.rand(2, 1, 3, 65, 90))
    assert field.stride == (4 * downscale, 4 * downscale)
    assert field.resample((65, 90), (1, 1)).flow[0, :, 9, 9].tolist() == pytest.approx(
        [total, -2 * total]
    )


def test_each_level_is_taught_what_the_coarser_ones_left(model):
    target = torch.tensor([7.0, -14]).view(1, 2, 1, 1).expand(1, 2, 64, 64)
    _, logs = model.supervise(*torch.rand(2, 1, 3, 64, 64), target)
    expected = [5**0.5 * left for left in (7 / 4 - 1, 3 / 2 - 1, 0)]
    assert [log['epe'].item() for log in logs] == pytest.approx(expected, abs=1e-4)
