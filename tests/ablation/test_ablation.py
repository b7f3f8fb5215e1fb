import numpy as np
import pytest
import torch

from mmflowu.ablation import real_videos
from mmflowu.ablation.controls import KeyWeightControl, TrueErrorOracle
from mmflowu.ablation.generated import VARIANTS
from mmflowu.ablation.real import study_real
from mmflowu.ablation.report import Study, study_table, summarise_study
from mmflowu.annotations import Annotations, Detections, FrameAnnotation, Instance
from mmflowu.apis import VideoDetInferencer
from mmflowu.demo.datasets import scene_of
from mmflowu.evaluation.scoring import judge
from mmflowu.fileio.frames import read_frames


def test_the_report_on_runs_with_known_scores():
    box, elsewhere = (0, 0, 50, 50), (100, 100, 150, 150)
    frames = [FrameAnnotation(str(v), 0, 200, 200, (Instance(box, 0, 0),)) for v in range(4)]
    annotations = Annotations.from_frames(frames, ['cat'])

    def run(*rows):
        """Each video gets these (box, score) rows."""
        boxes, scores = (np.array(column * 4, np.float32) for column in zip(*rows, strict=True))
        indices = np.repeat(np.arange(4), len(rows))
        return list(judge(annotations, Detections(indices, boxes, scores, 0 * indices)))

    hit, miss = (box, 0.6), (elsewhere, 0.9)
    runs = {
        'base': [run(miss, hit)] * 2,
        'half': [run(miss, hit), run(hit)],
        'blind': [run(miss)] * 2,
    }
    rows = summarise_study(Study(runs, runs, 'base', annotations.videos))
    assert [row['mAP'] for row in rows.values()] == [50, 75, 0]
    assert rows['half']['gain'] == [25, 0, 50]  # The seeds differ, and the videos do not.
    assert rows['half']['false_positive_change'] == [-50, -100, 0]
    assert rows['blind']['false_positive_change'] == [None] * 3
    assert '+25.0 (+0.0 to +50.0)' in study_table(rows, 'base')


def test_a_third_of_the_frames_are_degraded_by_seed():
    frames = list(np.random.default_rng(0).integers(256, size=(12, 60, 80, 3), dtype=np.uint8))
    first, again, other = (real_videos.degrade(frames, 'name', seed) for seed in (0, 0, 1))
    assert sum((a != b).any() for a, b in zip(first, frames, strict=True)) == 4
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_controls(generated):
    ones = torch.ones(1, 2, 1, 1, 1)
    _, weights = KeyWeightControl(num_convs=0)(ones[:, 0], ones, torch.rand(1, 2, 1, 1))
    assert weights.flatten().tolist() == pytest.approx([0.5, 0.25, 0.25])

    oracle = TrueErrorOracle(generated / 'ILSVRC', 'val', width=0.125)
    oracle.predict_flow.conv.weight.data.zero_()
    frames = np.stack(list(read_frames(generated / 'ILSVRC/Data/VID/val/00000001')))
    frames, scene = torch.from_numpy(frames).permute(0, 3, 1, 2), scene_of('val', 1)
    truth = scene.flow(scene.render(3).owner, 3, 1).reshape(24, 4, 32, 4, 2).mean((1, 3))
    std = oracle(frames[3:4], frames[1:2]).std()[0].detach().numpy()
    assert std == pytest.approx(np.linalg.norm(truth, axis=2), abs=1e-4)


def test_each_variant_has_a_config_and_results_of_its_own(project):
    assert all((project / f'configs/{v.config}.py').exists() for v in VARIANTS.values())
    assert len({v.predictions(0, 4) for v in VARIANTS.values()}) == len(VARIANTS)


def test_the_default_model_on_a_real_video(real_data, tmp_path, monkeypatch):
    monkeypatch.setattr(real_videos, 'MAX_FRAMES', 3)
    dog = real_videos.SPLITS['tune'][2]
    studies = study_real(VideoDetInferencer(), [dog], real_data, tmp_path, seeds=1)
    assert {row['mAP'] for row in summarise_study(studies['clean']).values()} == {100}
    assert summarise_study(studies['degraded'])['Relative gate']['mAP'] == 100
