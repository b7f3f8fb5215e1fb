"""Estimate flow and its covariance."""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmflowu.errors import InputError
from mmflowu.fileio.files import writing
from mmflowu.presets import FLOW_PRESETS

_FORMATS = ('flo', 'npz', 'png')


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument('source', type=Path, help='a video, a folder of frames, or the first image')
    parser.add_argument('second_image', type=Path, nargs='?')
    parser.add_argument('--out', type=Path, required=True, metavar='DIR')
    parser.add_argument('--model', choices=FLOW_PRESETS, default='kalman')
    parser.add_argument(
        '--save', nargs='+', choices=_FORMATS, default=_FORMATS, help='default: all'
    )
    parser.add_argument('--max-flow', type=float, metavar='PX', help='the top of the flow scale')
    parser.add_argument(
        '--max-std', type=float, default=30.0, metavar='PX', help='the top of the uncertainty scale'
    )
    parser.add_argument('--device', help='such as cpu or cuda:1; default: a GPU if there is one')
    parser.add_argument('--overwrite', action='store_true', help='replace earlier results in DIR')


def run(args: Namespace) -> None:
    from tqdm import tqdm

    from mmflowu.apis import FlowInferencer
    from mmflowu.apis.flow_files import FlowWriter

    is_sequence = args.second_image is None
    if args.out.resolve() == args.source.resolve():
        raise InputError('--out must not be the source, where the pictures would become frames')
    writer = FlowWriter(
        args.out, args.save, is_sequence, args.max_flow, args.max_std, args.overwrite
    )
    inferencer = FlowInferencer(args.model, device=args.device)
    results = inferencer.stream(args.source if is_sequence else [args.source, args.second_image])

    start = time.perf_counter()
    try:
        with writing(args.out):
            for result in tqdm(results, unit=' pairs', disable=None, leave=False):
                writer.write(result)
    finally:
        if writer.count:
            rate = writer.count / (time.perf_counter() - start)
            print(f'Wrote {writer.count} pair(s) to {args.out}, at {rate:.1f} a second')
    if not writer.count:
        raise InputError(f'{args.source} has only one frame; give a second image')
