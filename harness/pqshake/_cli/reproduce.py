import sys
from pathlib import Path
from typing import Annotated, NamedTuple

from typer import Argument, Option

from pqshake._errors import InputError


class _Reproduction(NamedTuple):
    about: str
    # The algorithms whose primitives it times as well.
    timed: tuple[str, ...] = ()


_PAPERS = {
    "optls2018": _Reproduction("OPTLS and semi-static Diffie-Hellman against TLS 1.3"),
    "kasper2011": _Reproduction(
        "what a fast P-224 does for forward secrecy",
        ("P-224", "P-224-generic", "ECDSA-P224", "ECDSA-P224-generic", "X25519"),
    ),
}
_QUICK_SAMPLES = 200


def reproduce(
    name: Annotated[str | None, Argument(metavar="NAME", help="A paper.")] = None,
    listing: Annotated[bool, Option("--list", help="Print the papers, and stop.")] = False,
    full: Annotated[bool, Option("--full", help="The paper's number of samples.")] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where results go.")] = None,
) -> None:
    """Repeat a paper's experiment, and set the result beside its figures and claims."""
    if listing:
        sys.stdout.writelines(f"{key}  {paper.about}\n" for key, paper in _PAPERS.items())
        return
    if name not in _PAPERS:
        raise InputError(f"Name a paper to reproduce: one of {', '.join(_PAPERS)}.")
    from pqshake._config.catalogue import CHECKOUT
    from pqshake._sweep.run import run_experiment
    from pqshake._sweep.sweep import Options
    from pqshake_analysis import text_tables
    from pqshake_analysis.report import comparison

    # These papers count computation, so one handshake runs at a time, with warm caches.
    options = Options(out, None if full else _QUICK_SAMPLES, concurrency=1)
    path = CHECKOUT / "experiments" / name / "experiment.yaml"
    results = run_experiment(path, options, paper=name, timed=_PAPERS[name].timed)
    compared = comparison(results)
    assert compared
    rows = [[claim.statement, claim.verdict, claim.evidence] for claim in compared.claims]
    sys.stdout.write(text_tables.render([["claim", "verdict", "evidence"], *rows], "table"))
