"""Generate videos, train the models on them on the CPU, and compare them on unseen ones."""

from argparse import ArgumentParser
from pathlib import Path

from mmflowu.errors import exit_on_error


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument('--work-dir', type=Path, default=Path('work_dirs/demo'))
    parser.add_argument('--seed', type=int, default=0, help='of training; the data stays the same')
    args = parser.parse_args()

    with exit_on_error():
        # Imported late, so that --help is quick.
        from mmflowu.demo.comparison import run_demo
        from mmflowu.demo.workshop import Workshop

        run_demo(Workshop(Path(__file__).resolve().parents[1], args.work_dir), args.seed)


if __name__ == '__main__':
    main()
