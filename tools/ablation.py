"""Measure what flow, each gate and rescoring add to a video detector."""

from argparse import ArgumentParser
from pathlib import Path

from mmflowu.errors import exit_on_error


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument('--data', type=Path, help='the real videos; see docs/ablation.md')
    parser.add_argument('--only', choices=['generated', 'real'])
    parser.add_argument('--split', choices=['test', 'tune'], default='test', help='of real videos')
    parser.add_argument(
        '--trained', nargs=2, metavar=('CONFIG', 'CHECKPOINT'), help='also test this on real videos'
    )
    parser.add_argument('--seeds', type=int, choices=range(1, 11), default=3, metavar='N')
    parser.add_argument('--jobs', type=int, help='of training at once; default: one for each core')
    parser.add_argument('--work-dir', type=Path, default=Path('work_dirs/ablation'))
    args = parser.parse_args()
    if not args.data and (args.only == 'real' or args.trained):
        parser.error('the real videos need --data')

    with exit_on_error():
        # Imported late, so that --help is quick.
        from mmflowu.ablation.run import run_generated, run_real
        from mmflowu.demo.workshop import Workshop

        if args.data and args.only != 'generated':
            run_real(args.data, args.split, args.trained, args.work_dir, args.seeds)
        if args.only != 'real':
            project = Path(__file__).resolve().parents[1]
            run_generated(Workshop(project, args.work_dir, args.jobs), args.seeds)


if __name__ == '__main__':
    main()
