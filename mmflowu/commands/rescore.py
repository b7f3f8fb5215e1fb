"""Rescore the detections.jsonl of `mmflowu detect` along tracks, with Seq-NMS."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmflowu.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument('detections', type=Path)
    parser.add_argument('--out', type=Path, required=True, metavar='FILE')


def run(args: Namespace) -> None:
    import numpy as np

    from mmflowu.evaluation.rescoring import seq_nms
    from mmflowu.fileio.files import atomic_write, writing
    from mmflowu.fileio.results import read_lines

    if args.out.exists():
        raise InputError(f'{args.out} exists. Choose another file')
    entries, detections, runs = read_lines(args.detections)
    ends = np.cumsum([len(entry['scores']) for entry in entries])
    by_frame = np.split(seq_nms(detections, runs).scores.round(6), ends[:-1])
    with writing(args.out), atomic_write(args.out) as file:
        for entry, scores in zip(entries, by_frame, strict=True):
            file.write(f'{json.dumps(entry | {"scores": scores.tolist()})}\n'.encode())
    print(f'Wrote {len(entries):,} frames to {args.out}')
