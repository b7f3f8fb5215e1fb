"""Time the flow estimators beside their peers."""

import json
from argparse import ArgumentParser
from pathlib import Path

from mmflowu.errors import exit_on_error


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument('--images', nargs=2, help='by default, a generated pair of 1024 x 436')
    parser.add_argument('--device', default='cpu')
    parser.add_argument('--batch-size', type=int, default=1)
    parser.add_argument('--threads', type=int, default=1)
    parser.add_argument('--rounds', type=int, default=15)
    parser.add_argument('--out', type=Path, default=Path('work_dirs/bench/report.json'))
    args = parser.parse_args()

    from mmflowu.apis.flow_benchmark import time_flow  # Late, so that --help is quick.

    with exit_on_error():
        times = time_flow(args.images, args.device, args.batch_size, args.threads, args.rounds)
    print(f'{"ms a pair":22}{"own grid":>10}{"every pixel":>13}')
    for name, row in times.items():
        print(f'{name:22}{row["own_grid"]:10.1f}{row["every_pixel"]:13.1f}')
    args.out.parent.mkdir(parents=True, exist_ok=True)
    args.out.write_text(json.dumps({'flow_ms': times}, indent=2))


if __name__ == '__main__':
    main()
