"""File formats. Only ``checkpoint`` needs torch."""
