import errno
import os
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
        remedy = " Make room; the same command resumes." if error.errno == errno.ENOSPC else ""
        cause = os.strerror(error.errno) if error.errno else error
        raise RunError(f"{place}{cause}.{remedy}") from error
