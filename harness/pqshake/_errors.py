from collections.abc import Iterator
from contextlib import contextmanager

from pqshake_analysis.errors import InputError
from pqshake_emulation.errors import HostError

__all__ = ["InputError", "RunError", "as_public_errors"]


class RunError(RuntimeError):
    """The host could not do the run, or handshakes failed that should not have."""


@contextmanager
def as_public_errors() -> Iterator[None]:
    try:
        yield
    except HostError as error:
        raise RunError(str(error)) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise RunError(f"{place}{error.strerror or error}.") from error
