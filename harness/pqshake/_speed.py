"""The time of each operation of an algorithm."""

from pqshake import _implementations, _native
from pqshake._config.algorithm import Algorithm, Model

# XMSS with a tree of height 10 has 1,024.
_MOST_STATEFUL_SIGNATURES = 500


def measure(entry: Algorithm, seconds: float) -> list[dict[str, object]]:
    request = {
        "algorithm": entry.spec(with_paths=True),
        "seconds": seconds,
        "most_signatures": _MOST_STATEFUL_SIGNATURES if entry.is_stateful else None,
    }
    stated = dict(entry.source.figures) if isinstance(entry.source, Model) else None
    return [
        {
            "name": entry.name,
            "operation": timing["operation"],
            "microseconds": timing["microseconds"],
            "per_second": 1e6 / timing["microseconds"],
            "cycles": timing["cycles"],
            "count": timing["count"],
            "source": _implementations.describe(entry),
            "modelled": entry.is_modelled,
            "broken": entry.is_broken,
        }
        for timing in _native.ask("speed", request)
        if stated is None or stated.get(timing["operation"])
    ]
