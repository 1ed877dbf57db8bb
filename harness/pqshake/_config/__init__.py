"""Experiment files and catalogues, parsed once into values that cannot be invalid."""
