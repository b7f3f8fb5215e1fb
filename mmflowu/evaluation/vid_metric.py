"""Motion-IoU mAP as an MMEngine metric."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from mmengine.logging import print_log

from mmflowu.annotations import Annotations, Detections, FrameAnnotation
from mmflowu.compat.mmtrack_data import as_scored_sample, class_names
from mmflowu.errors import InputError
from mmflowu.evaluation.gathered_metric import GatheredMetric, beside_log
from mmflowu.evaluation.protocols import get_protocol
from mmflowu.evaluation.rescoring import seq_nms
from mmflowu.evaluation.scoring import score
from mmflowu.evaluation.tables import class_table, summary_tables
from mmflowu.fileio.files import atomic_write
from mmflowu.fileio.results import write_npz
from mmflowu.registry import METRICS


@dataclass(frozen=True)
class _Record:
    truth: FrameAnnotation
    scored: bool
    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray


@METRICS.register_module()
class VIDMetric(GatheredMetric):
    """mAP for all, fast, medium and slow objects, per-class AP, TP and FP.

    The first protocol's figures are ``mAP``, ``mAP_fast``, ..., ``TP`` and ``FP``. Those of a
    second protocol have its name in front, as in ``mega/mAP``. A range with no objects is left out.

    Args:
        protocols: 'fgfa', 'mega' or both.
        out_file: Where to save each protocol's figures as JSON, per-class AP included.
        predictions_file: The ``.npz`` file, for ``mmflowu score``, that gets the predictions before
            they are scored. By default it is beside the log.
        seq_nms: Rescore the saved detections along their tracks before scoring them.
        collect_device: See MMEngine's ``BaseMetric``.
        prefix: Likewise.
    """

    default_prefix = 'vid'

    def __init__(
        self,
        protocols: str | Sequence[str] = 'fgfa',
        out_file: str | None = None,
        predictions_file: str | None = None,
        seq_nms: bool = False,
        collect_device: str = 'cpu',
        prefix: str | None = None,
    ) -> None:
        super().__init__(collect_device, prefix)
        self.protocols = [protocols] if isinstance(protocols, str) else list(protocols)
        self.out_file = out_file
        self.predictions_file = predictions_file
        self.seq_nms = seq_nms
        for protocol in self.protocols:
            get_protocol(protocol)

    def process(self, data_batch: object, data_samples: Sequence[dict]) -> None:
        for sample in data_samples:
            if 'pred_det_instances' in sample:
                sample = as_scored_sample(sample)
            found = sample['pred_instances']
            boxes, scores = (found[key].float().cpu().numpy() for key in ('bboxes', 'scores'))
            if not (np.isfinite(boxes).all() and np.isfinite(scores).all()):
                raise InputError(f'The detections of {sample["img_path"]} are not finite')
            labels = found['labels'].cpu().numpy()
            truth = FrameAnnotation(*sample['annotation'])
            self.results.append(_Record(truth, sample['scored'], boxes, scores, labels))

    def summarise(self, records: list[_Record]) -> dict[str, float]:
        records = sorted(records, key=lambda record: (record.truth.video, record.truth.frame_id))
        scored = [record.scored for record in records]
        truth = [record.truth for record in records]
        annotations = Annotations.from_frames(truth, class_names(self.dataset_meta))
        detections = Detections(
            frames=np.repeat(np.arange(len(records)), [len(record.scores) for record in records]),
            boxes=np.concatenate([record.boxes for record in records]),
            scores=np.concatenate([record.scores for record in records]),
            labels=np.concatenate([record.labels for record in records]),
        )
        if path := self.predictions_file or beside_log('predictions.npz'):
            write_npz(Path(path), truth, annotations.classes, detections)
            print_log(f'Saved the predictions to {path}', 'current')
        if self.seq_nms:
            detections = seq_nms(detections, annotations.videos)
        runs = {
            protocol: score(annotations, detections, protocol, np.array(scored)).to_dict()
            for protocol in self.protocols
        }

        columns = {f'{protocol} protocol': run for protocol, run in runs.items()}
        heading = f'{sum(scored):,} frames of {annotations.videos.max() + 1:,} videos'
        print_log(f'{heading}\n\n{class_table(columns)}\n\n{summary_tables(columns)}\n', 'current')
        if self.out_file:
            with atomic_write(Path(self.out_file)) as file:
                file.write(json.dumps(runs, indent=2).encode())
        return {
            (f'{protocol}/{key}' if index else key): value
            for index, (protocol, run) in enumerate(runs.items())
            for key, value in run.items()
            if isinstance(value, int | float)
        }
