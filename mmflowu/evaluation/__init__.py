"""Scoring. Only the ``*_metric`` modules, which adapt it to MMEngine, need torch."""
