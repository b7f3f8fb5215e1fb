"""Time the flow estimators and the video detector beside their peers."""

import json
from argparse import ArgumentParser
from pathlib import Path

from mmflowu.errors import exit_on_error
from mmflowu.presets import TUNINGS


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument('--device', default='cpu')
    parser.add_argument('--out', type=Path, default=Path('work_dirs/bench/report.json'))
    flow = parser.add_argument_group('flow')
    flow.add_argument('--images', nargs=2, help='by default, a generated pair of 1024 x 436')
    flow.add_argument('--batch-size', type=int, default=1)
    flow.add_argument('--threads', type=int, default=1)
    flow.add_argument('--rounds', type=int, default=15)
    video = parser.add_argument_group('video detection')
    video.add_argument('--mmtrack', type=Path, metavar='DIR', help="MMTracking's packages")
    video.add_argument('--tuning', choices=TUNINGS, help='default: layout on a CPU, off on a GPU')
    video.add_argument(
        '--size', type=int, nargs=2, default=(576, 1008), metavar=('HEIGHT', 'WIDTH')
    )
    video.add_argument('--frames', type=int, default=5, help='how many frames and steps to time')
    video.add_argument('--footage', type=int, metavar='N', help='time reading and saving N frames')
    args = parser.parse_args()

    with exit_on_error():
        # Imported late, so that --help is quick.
        from mmflowu.benchmark.flow import flow_table, time_flow
        from mmflowu.benchmark.footage import footage_table, time_footage
        from mmflowu.benchmark.video import time_video, video_table

        report = {}
        if args.mmtrack:
            config = Path(__file__).resolve().parents[1] / 'configs/mmtrack/fgfa_r101.py'
            report = time_video(
                args.mmtrack, config, args.device, args.tuning, args.size, args.frames
            )
            print(f'\n{video_table(report)}\n')
        if args.footage:
            report['footage_rates'] = time_footage(args.footage)
            print(f'{footage_table(report["footage_rates"])}\n')
        report['flow_ms'] = time_flow(
            args.images, args.device, args.batch_size, args.threads, args.rounds
        )
        print(flow_table(report['flow_ms']))
    args.out.parent.mkdir(parents=True, exist_ok=True)
    args.out.write_text(json.dumps(report, indent=2))


if __name__ == '__main__':
    main()
