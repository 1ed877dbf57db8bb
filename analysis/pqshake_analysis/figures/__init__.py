"""Figures at the width of a paper's column, or of two, that can be read in grey."""
