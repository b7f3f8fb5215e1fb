"""Trains the variants of the demo's detector with equal budgets, and tests on unseen videos."""

from itertools import product
from typing import NamedTuple

from mmflowu.ablation.report import Study
from mmflowu.annotations import Annotations, Detections
from mmflowu.demo.workshop import Workshop
from mmflowu.evaluation.protocols import at_iou
from mmflowu.evaluation.rescoring import seq_nms
from mmflowu.evaluation.scoring import judge
from mmflowu.fileio.ilsvrc import read_ilsvrc
from mmflowu.fileio.joining import Join
from mmflowu.fileio.results import read_results


class Variant(NamedTuple):
    """A config, and the frames each way with which it is tested.

    Attributes:
        config: Below ``configs``.
        reaches: It trains with the first.
        weights_of: The config that trains its weights, if not its own.
        fast: Test in the fast mode.
    """

    config: str
    reaches: tuple[int, ...] = (4, 9)
    weights_of: str | None = None
    fast: bool = False

    @property
    def trained(self) -> str:
        return self.weights_of or self.config

    def run(self, seed: int) -> str:
        """Return the name of the folder with its weights."""
        return f'{self.trained.rpartition("/")[2]}-seed{seed}'

    def predictions(self, seed: int, reach: int) -> str:
        """Return the path of its detections."""
        return f'{self.run(seed)}/{self.config.rpartition("/")[2]}-{reach}{"-fast" * self.fast}.npz'


BASELINE, BEST = 'FlowNetS-FGFA', 'Relative gate'
VARIANTS = {
    'Single frame': Variant('demo/single_frame', reaches=(4,)),
    'Average, no flow': Variant('demo/no_flow', reaches=(4,)),
    BASELINE: Variant('demo/fgfa_flownets'),
    'FlowNetU, gate off': Variant('ablation/gate_off'),
    'Key frame counts twice': Variant('ablation/key_weight'),
    "The paper's gate": Variant('demo/fgfa_flownetu'),
    "The paper's gate on KalmanFlow": Variant('ablation/kalman', reaches=(4,)),
    BEST: Variant('ablation/relative'),
    'Relative gate, frozen flow': Variant('ablation/relative_frozen', reaches=(4,)),
    'Relative gate, fast mode': Variant('ablation/relative', fast=True),
    'Gate on the true error': Variant('ablation/oracle', weights_of='demo/fgfa_flownetu'),
}


def study_generated(workshop: Workshop, seeds: int) -> dict[str, Study]:
    """Return a study for each test window, and one after Seq-NMS.

    All seeds share the flow networks and the still-image detector of the earlier stages.
    """

    def train_and_test(job: tuple[int, str]) -> None:
        seed, trained = job
        variants = [variant for variant in VARIANTS.values() if variant.trained == trained]
        workshop.train(trained, run := variants[0].run(seed), seed, stage_seed=0)
        for variant in variants:
            for reach in variant.reaches:
                if not (workshop.work_dir / (file := variant.predictions(seed, reach))).exists():
                    options = [
                        f'test_evaluator.predictions_file={file}',
                        f'model.fast={variant.fast}',
                    ]
                    if reach != variant.reaches[0]:
                        options.append(f'model.window=[{reach},{reach}]')
                    workshop.test(variant.config, run, *options)
        workshop.say(f'{run}: trained and tested')

    workshop.prepare()
    configs = dict.fromkeys(variant.trained for variant in VARIANTS.values())
    workshop.each(train_and_test, list(product(range(seeds), configs)))

    truth = read_ilsvrc(workshop.work_dir / 'data/ILSVRC')
    annotations, join = (
        Annotations.from_frames(truth.frames, truth.classes),
        Join(truth, None, None),
    )

    def read(variant: Variant, reach: int) -> list[Detections]:
        files = (workshop.work_dir / variant.predictions(seed, reach) for seed in range(seeds))
        return [read_results(file, join) for file in files]

    def study(found: dict[str, list[Detections]]) -> Study:
        runs, strict_runs = (
            {name: [list(judge(annotations, d, rules)) for d in found[name]] for name in found}
            for rules in (at_iou(0.5), at_iou(0.75))
        )
        return Study(runs, strict_runs, BASELINE, annotations.videos)

    studies = {}
    for reach in VARIANTS[BASELINE].reaches:
        found = {name: read(v, reach) for name, v in VARIANTS.items() if reach in v.reaches}
        studies[f'{reach} frames each way'] = study(found)
        rescored = {n: [seq_nms(d, annotations.videos) for d in found[n]] for n in (BASELINE, BEST)}
        studies[f'{reach} frames each way, with Seq-NMS'] = study(rescored)
    return studies
