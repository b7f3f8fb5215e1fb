"""Test a trained model, and print its scores."""

from mmflowu.arguments import config_options, config_parser
from mmflowu.errors import exit_on_error


def main() -> None:
    parser = config_parser(__doc__)
    parser.add_argument('checkpoint', nargs='?', help='by default, final.pth in the work folder')
    parser.add_argument('--out', help='save the predictions to this .pkl or .json file')
    parser.add_argument('--show-dir', help='draw the detections into this folder')
    args = parser.parse_intermixed_args()

    with exit_on_error():
        # Imported late, so that --help is quick.
        from mmflowu.apis import evaluate, load_config

        cfg = load_config(args.config, config_options(args))
        evaluate(cfg, args.checkpoint, args.out, args.show_dir)


if __name__ == '__main__':
    main()
