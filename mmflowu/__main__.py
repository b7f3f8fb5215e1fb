"""``python -m mmflowu``."""

from mmflowu.cli import main

main()
