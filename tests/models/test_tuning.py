import pytest
import torch
from mmdet.models import ResNet
from mmengine.runner.activation_checkpointing import turn_on_activation_checkpointing

from mmflowu.apis import VideoDetInferencer, evaluate, load_config
from mmflowu.errors import InputError
from mmflowu.models.tuning import folded_norms, tune


@pytest.fixture
def score(trained, generated, tmp_path):
    def run(**options):
        options |= {'work_dir': str(tmp_path), 'data_root': str(generated / 'ILSVRC')}
        return evaluate(load_config(trained[0], options), trained[1])['vid/mAP']

    return run


def test_the_default_scores_like_the_float32_reference(score):
    reference = score(**{'test_cfg.tuning': 'off'})
    assert reference > 0.5
    assert score() == pytest.approx(reference, abs=0.001)
    assert score(**{'model.fast': True}) == pytest.approx(reference, abs=0.1)


@pytest.mark.parametrize(('tuning', 'tolerance'), [('layout', 1e-4), ('half', 0.1)])
def test_tuning_keeps_the_detections(trained, generated, tuning, tolerance):
    def best_scores(tuning):
        inferencer = VideoDetInferencer(config=trained[0], weights=trained[1], tuning=tuning)
        norms = [m for m in inferencer.model.modules() if isinstance(m, torch.nn.BatchNorm2d)]
        assert bool(norms) == (tuning == 'off')
        results = inferencer(generated / 'ILSVRC/Data/VID/val/00000000')
        return torch.stack([result.pred_instances.scores.max() for result in results])

    torch.testing.assert_close(best_scores(tuning), best_scores('off'), atol=tolerance, rtol=0)


@pytest.mark.skipif(torch.__version__ < '2.6', reason="Older compilers' dynamic shapes are weak")
@torch.no_grad()
def test_new_frame_sizes_do_not_compile_again(build, monkeypatch):
    graphs, original = [], torch.compile

    def backend(graph, _):  # Traces as the real one does, and needs no C++ compiler.
        graphs.append(graph)
        return graph.forward

    monkeypatch.setattr(torch, 'compile', lambda f, **kw: original(f, backend=backend, **kw))
    model, counts = tune(build(), 'compile'), []
    for size in ((272, 400), (290, 350), (300, 517), (420, 333), (371, 601)):
        key, *refs = model.encode(torch.randint(256, (6, 3, *size), dtype=torch.uint8)).split(1)
        (features,) = model.aggregate(key, refs, model.estimate(key, refs)).levels
        assert features.isfinite().all()
        counts.append(len(graphs))
    assert 0 < counts[1] == counts[-1]


def test_an_unknown_tuning_is_refused(build):
    with pytest.raises(InputError, match='choose from off'):
        tune(build(), 'max')


def small_resnet(**options):
    shape = dict(num_stages=2, strides=(1, 2), dilations=(1, 1), out_indices=(1,), base_channels=4)
    net = ResNet(50, **shape, **options).double()
    for name, value in net.state_dict().items():
        if 'bn' in name and value.is_floating_point():
            value.uniform_(0.5, 1.5)
    net.train()
    calls = []
    net.layer2[0].bn1.register_forward_hook(lambda *_: calls.append(1))
    return net, torch.randn(2, 3, 32, 48).double(), calls


def test_folded_norms_give_the_same_gradients_and_leave_no_trace():
    net, frames, calls = small_resnet()

    def gradients():
        return torch.autograd.grad(net(frames)[0].square().mean(), list(net.parameters()))

    with folded_norms(net):
        folded = gradients()
    assert not calls
    torch.testing.assert_close(folded, gradients())
    assert calls


@pytest.mark.parametrize('kind', ['live norms', 'with_cp', 'activation_checkpointing'])
def test_live_norms_and_checkpointing_are_not_folded(kind):
    net, frames, calls = small_resnet(norm_eval=kind != 'live norms', with_cp=kind == 'with_cp')
    if kind == 'activation_checkpointing':
        turn_on_activation_checkpointing(net, 'layer2')
    with folded_norms(net):
        net(frames)
    assert calls
