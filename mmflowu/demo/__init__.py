"""The demo: generated videos, and a comparison of models trained on them."""
