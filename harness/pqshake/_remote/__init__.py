"""The two ends of a real path."""
