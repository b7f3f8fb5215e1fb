"""How well FlowNetU's variance ranks its errors, before and after training for detection."""

from itertools import islice

import numpy as np

from mmflowu.ablation.generated import VARIANTS
from mmflowu.apis import FlowInferencer
from mmflowu.compat.configs import read_config
from mmflowu.demo.datasets import scene_of
from mmflowu.demo.workshop import Workshop
from mmflowu.evaluation.flow_quality import sparsification
from mmflowu.fileio.frames import read_frames

_GAP = 2
# A frozen flow network is as its own stage left it.
_STATES = {
    'Before phase 2': 'Relative gate, frozen flow',
    "After, with the paper's gate": "The paper's gate",
    'After, with the relative gate': 'Relative gate',
}


def calibration(workshop: Workshop, seeds: int) -> dict[str, dict[str, float]]:
    """Return the mean endpoint error and sparsification AUC on a pair from each test video."""
    pairs = []
    for folder in sorted((workshop.work_dir / 'data/ILSVRC/Data/VID/val').iterdir()):
        scene = scene_of('val', int(folder.name))
        frames = list(islice(read_frames(folder), 0, _GAP + 1, _GAP))
        pairs.append((frames, scene.flow(scene.render(0).owner, 0, _GAP)))

    report = {}
    for title, name in _STATES.items():
        variant, figures = VARIANTS[name], []
        motion = read_config(workshop.project / f'configs/{variant.config}.py').model.motion
        for seed in range(seeds):
            weights = workshop.work_dir / variant.run(seed) / 'final.pth'
            inferencer = FlowInferencer(motion, str(weights))
            for frames, truth in pairs:
                result = inferencer(*frames)
                errors = np.linalg.norm(result.flow - truth, axis=2).ravel()
                figures.append((errors.mean(), sparsification(errors, result.std.ravel()).mean()))
        report[title] = dict(zip(('EPE', 'AUC'), np.mean(figures, axis=0).tolist(), strict=True))
    return report
