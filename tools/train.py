"""Train a config, after the earlier stages that it needs."""

from mmflowu.arguments import config_options, config_parser
from mmflowu.errors import exit_on_error


def main() -> None:
    parser = config_parser(__doc__)
    parser.add_argument('--amp', action='store_true', help='train in mixed precision')
    parser.add_argument(
        '--auto-scale-lr',
        action='store_true',
        help='scale the learning rate with train_cfg.global_batch_size',
    )
    parser.add_argument(
        '--resume',
        nargs='?',
        const='auto',
        metavar='CHECKPOINT',
        help='continue from the newest checkpoint, or from this one',
    )
    args = parser.parse_args()
    options = config_options(args) | ({'auto_scale_lr.enable': True} if args.auto_scale_lr else {})

    with exit_on_error():
        # Imported late, so that --help is quick.
        from mmflowu.apis import load_config, train

        train(load_config(args.config, options), args.resume == 'auto' or args.resume, args.amp)


if __name__ == '__main__':
    main()
