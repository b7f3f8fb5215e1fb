"""For tools that look for this file, as MIM does. The settings are in pyproject.toml."""

from setuptools import setup

setup()
