class InputError(ValueError):
    """The user's file or argument is wrong. The message gives the place, cause and remedy."""
