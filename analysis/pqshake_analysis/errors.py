class ResultsError(Exception):
    """A folder or a question that cannot be used. The message says why, and what to do."""
