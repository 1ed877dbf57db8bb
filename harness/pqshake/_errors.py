from collections.abc import Iterator
from contextlib import contextmanager

from pqshake_analysis.errors import ResultsError
from pqshake_emulation.errors import HostError


class InputError(ValueError):
    """The user's file or argument is wrong. The message gives the place, cause and remedy."""


class RunError(RuntimeError):
    """The host could not do the run, or handshakes failed that should not have."""


@contextmanager
def as_public_errors() -> Iterator[None]:
    try:
        yield
    except ResultsError as error:
        raise InputError(str(error)) from None
    except HostError as error:
        raise RunError(str(error)) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise RunError(f"{place}{error.strerror or error}.") from error
