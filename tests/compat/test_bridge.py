import subprocess
import sys

import pytest
import torch
from mmcv import _ext, ops

from mmflowu.compat import mmcv_ext

only_on_the_bridge = pytest.mark.skipif(
    not _ext.__file__.endswith('mmcv_ext.py'), reason='mmcv is compiled'
)


def test_roi_align_averages_a_ramp():
    ramp = torch.arange(8.0).expand(1, 1, 8, 8).clone().requires_grad_()
    pooled = ops.roi_align(ramp, torch.tensor([[0.0, 4, 4, 12, 12]]), (1, 2), 0.5, 2)
    assert pooled.flatten().tolist() == [2.5, 4.5]
    pooled[..., 0].sum().backward()
    expected = torch.zeros(8, 8)
    expected[2:6, 2:4] = torch.tensor(1 / 8)
    torch.testing.assert_close(ramp.grad[0, 0], expected)


@pytest.mark.parametrize(('offset', 'kept'), [(0, [1, 0]), (1, [1])])
def test_nms(offset, kept):
    boxes = torch.tensor([[0.0, 0, 2, 2], [1, 0, 3, 2]])  # IoU 1/3, or 1/2 with the offset.
    assert ops.nms(boxes, torch.tensor([0.1, 0.9]), 0.4, offset)[1].tolist() == kept


@only_on_the_bridge
def test_other_operators_fail_by_name():
    with pytest.raises(NotImplementedError, match=r'softnms .* mim install'):
        ops.soft_nms(torch.zeros(1, 4), torch.ones(1))
    with pytest.raises(NotImplementedError, match="pool_mode='max'"):
        ops.roi_align(torch.ones(1, 1, 2, 2), torch.zeros(1, 5), 1, 1.0, 0, 'max')


def test_a_real_extension_comes_first(tmp_path):
    (tmp_path / 'mmcv').mkdir()
    (tmp_path / 'mmcv/__init__.py').touch()
    (tmp_path / 'mmcv/_ext.py').write_text('print("real")')
    code = 'import mmflowu, mmcv._ext'
    assert subprocess.check_output([sys.executable, '-c', code], cwd=tmp_path) == b'real\n'


def test_names_resolve_under_mmdets_scope_with_no_import():
    code = (
        'from mmengine.registry import MODELS, METRICS, init_default_scope;'
        'MODELS.build(dict(type="mmflowu.FlowNetU", width=0.05));'
        'init_default_scope("mmdet");'
        'print(type(METRICS.build(dict(type="mmflowu.VIDMetric"))).__name__)'
    )
    assert subprocess.check_output([sys.executable, '-c', code]).endswith(b'VIDMetric\n')


@pytest.mark.skipif(_ext.__file__.endswith('mmcv_ext.py'), reason='mmcv is not compiled')
@pytest.mark.parametrize('seed', range(8))
def test_the_bridge_matches_the_compiled_operators(seed, monkeypatch):
    torch.manual_seed(seed)
    corners = 70 * torch.rand(200, 2) - 10  # Some boxes hang over the edges.
    boxes, scores = torch.cat([corners, corners + 30 * torch.rand(200, 2)], 1), torch.rand(200)
    rois = torch.cat([torch.randint(2, (200, 1)), boxes], 1)
    features, upstream = torch.randn(2, 3, 12, 15), torch.randn(200, 3, 4, 7)

    def results():
        inputs = features.clone().requires_grad_()
        pooled = ops.roi_align(inputs, rois, (4, 7), 0.25, seed % 3, 'avg', seed < 4)
        pooled.backward(upstream)
        return pooled, inputs.grad, ops.nms(boxes, scores, 0.4, seed % 2)

    compiled = results()
    for module in ('mmcv.ops.nms', 'mmcv.ops.roi_align'):
        monkeypatch.setattr(sys.modules[module], 'ext_module', mmcv_ext)
    torch.testing.assert_close(results(), compiled, atol=1e-4, rtol=1e-5)
