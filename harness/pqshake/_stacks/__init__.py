"""Servers and clients that are not ours."""
