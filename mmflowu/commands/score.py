"""Score saved detections: mAP for all, fast, medium and slow objects, TP and FP."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mmflowu.annotations import Annotations, Detections
    from mmflowu.fileio.joining import Join


def add_annotation_arguments(parser: ArgumentParser) -> None:
    """Add what ``score`` and ``compare`` share."""
    parser.add_argument(
        'annotations', type=Path, help='a folder of ILSVRC XML, a CocoVID file, or MOT sequences'
    )
    parser.add_argument('--frames', type=Path, metavar='LIST', help='score these videos or frames')
    parser.add_argument(
        '--class-map', type=Path, metavar='FILE', help='JSON: {"cat": "domestic_cat"}'
    )
    parser.add_argument('--protocol', choices=['fgfa', 'mega'], default='fgfa')


def add_arguments(parser: ArgumentParser) -> None:
    add_annotation_arguments(parser)
    parser.add_argument('detections', type=Path, help='.npz, .jsonl, COCO .json, or devkit text')
    parser.add_argument('--seq-nms', action='store_true', help='rescore along tracks first')
    parser.add_argument('--json', action='store_true', help='print one JSON object')


def open_annotations(args: Namespace) -> tuple['Annotations', 'Join']:
    """Read what :func:`add_annotation_arguments` names."""
    from mmflowu.annotations import Annotations
    from mmflowu.fileio.ground_truth import read_ground_truth
    from mmflowu.fileio.joining import Join

    truth = read_ground_truth(args.annotations)
    return Annotations.from_frames(truth.frames, truth.classes), Join(
        truth, args.frames, args.class_map
    )


def open_detections(path: Path, join: 'Join') -> 'Detections':
    """Read a result file, and say what is left out of it or missing from it."""
    import numpy as np

    from mmflowu.fileio.joining import DROPPED
    from mmflowu.fileio.results import read_results

    found = read_results(path, join)
    left_out = {'--frames': ~join.scored[found.frames], '--class-map': found.labels == DROPPED}
    for option, mask in left_out.items():
        if mask.any():
            print(f'{path}: {option} leaves out {mask.sum():,} detections', file=sys.stderr)
    has_detections = np.bincount(found.frames, minlength=len(join.scored)) > 0
    videos = np.array([frame.video for frame in join.truth.frames])
    if len(empty := np.setdiff1d(videos[join.scored], videos[has_detections])):
        print(
            f'{path}: {len(empty)} videos have no detections, such as {empty[0]}', file=sys.stderr
        )
    return found


def run(args: Namespace) -> None:
    from mmflowu.evaluation.rescoring import seq_nms
    from mmflowu.evaluation.scoring import score
    from mmflowu.evaluation.tables import class_table, summary_tables

    annotations, join = open_annotations(args)
    detections = open_detections(args.detections, join)
    if args.seq_nms:
        detections = seq_nms(detections, annotations.videos)
    result = score(annotations, detections, args.protocol, join.scored).to_dict()
    if args.json:
        print(json.dumps(result))
        return
    column = {f'{args.protocol} protocol': result}
    print(f'{len(detections.scores):,} detections, {join.scored.sum():,} frames')
    print(f'\n{class_table(column)}\n\n{summary_tables(column)}')
