"""Measures what each part of the method adds, on generated and on real videos."""
