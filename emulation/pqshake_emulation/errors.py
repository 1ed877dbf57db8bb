class HostError(Exception):
    """This host cannot do what the run needs. The message says why, and what to do."""
