"""Detect objects in a video."""

import signal
from argparse import ArgumentParser, Namespace
from fractions import Fraction
from pathlib import Path

from mmflowu.presets import DETECTORS, FLOW_PRESETS, TUNINGS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument('source', help="a video, a folder of frames, or a camera's number")
    parser.add_argument('--out', type=Path, required=True, metavar='DIR')

    model = parser.add_argument_group('model')
    model.add_argument('--model', metavar='NAME', help=f'default: {DETECTORS[0]}')
    model.add_argument('--config', help="an MMDetection detector's or an mmflowu model's config")
    model.add_argument('--weights', help="that config's checkpoint: a path or a URL")
    model.add_argument(
        '--window',
        type=int,
        nargs=2,
        metavar=('PAST', 'FUTURE'),
        help='the frames that each frame sees; 0 0 is the still-image detector',
    )
    model.add_argument('--no-uncertainty', action='store_true', help='turn the gate off')
    model.add_argument('--flow', choices=FLOW_PRESETS, help='default: kalman-fast')
    model.add_argument('--fast', action='store_true', help='chain the flows of adjacent frames')
    model.add_argument('--device', help='such as cpu or cuda:1; default: a GPU if there is one')
    model.add_argument('--tuning', choices=TUNINGS, help='default: layout on a CPU, off on a GPU')

    output = parser.add_argument_group('output')
    output.add_argument('--draw-score', type=float, default=0.5, help='the lowest score to draw')
    output.add_argument('--fps', type=Fraction, default=25, help='of a folder; default: 25')
    drawing = output.add_mutually_exclusive_group()
    drawing.add_argument('--panel', action='store_true', help='show flow, uncertainty and weights')
    drawing.add_argument('--no-video', action='store_true', help='write only detections.jsonl')
    output.add_argument('--overwrite', action='store_true', help='replace earlier results in DIR')


def run(args: Namespace) -> None:
    from mmflowu.apis import VideoDetInferencer
    from mmflowu.apis.detection_files import check_folder
    from mmflowu.fileio.frames import open_footage

    source = Path(args.source)
    is_camera = args.source.isdecimal() and not source.exists()
    # These fail before a model is downloaded or built.
    check_folder(args.out, args.overwrite)
    if not is_camera:
        open_footage(source)

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Ends as cleanly as Ctrl-C.
    inferencer = VideoDetInferencer(
        args.model,
        args.config,
        args.weights,
        window=args.window,
        uncertainty=not args.no_uncertainty,
        flow=args.flow,
        fast=args.fast,
        device=args.device,
        tuning=args.tuning,
    )
    inferencer.save(
        int(args.source) if is_camera else source,
        args.out,
        fps=args.fps,
        draw_score=args.draw_score,
        panel=args.panel,
        video=not args.no_video,
        overwrite=args.overwrite,
    )
