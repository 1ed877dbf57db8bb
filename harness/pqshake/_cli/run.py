import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from pqshake._cli.options import File
from pqshake._errors import InputError, RunError


def run(
    file: File,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where results go [default: results/NAME-HASH].")
    ] = None,
    samples: Annotated[
        int | None, Option(min=1, max=100_000_000, help="Samples a cell, in place of the file's.")
    ] = None,
    link: Annotated[
        Literal["auto", "netem", "userspace"], Option(help="auto is netem where it can be had.")
    ] = "auto",
    concurrency: Annotated[
        int | None,
        Option(min=1, max=2000, help="Keep this many in flight [default: paced by CPU cost]."),
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Fail if any cell must be skipped.")] = False,
    let_cores_sleep: Annotated[
        bool, Option("--let-cores-sleep", help="Save power, at a cost in accuracy.")
    ] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Have this Dask scheduler's workers measure.")
    ] = None,
    key_log: Annotated[
        Path | None, Option(metavar="FILE", help="Append each sample's secrets, as SSLKEYLOGFILE.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the cells and a time estimate, and stop.")
    ] = False,
) -> None:
    """Run or resume an experiment, and write its report."""
    import pandas as pd

    from pqshake._sweep.resolution import resolve
    from pqshake._sweep.run import prepare, run_experiment
    from pqshake._sweep.sweep import Options
    from pqshake_analysis import tables, views

    options = Options(out, samples, link, concurrency, strict, let_cores_sleep, key_log, scheduler)
    if key_log and scheduler:
        raise InputError(
            "--key-log: the secrets would stay on the workers. Run without --scheduler."
        )
    if dry_run:
        experiment = resolve(file, samples, strict=strict)
        cells = pd.DataFrame(cell.columns() | cell.handshake.marks() for cell in experiment.cells)
        unused = [name for name in cells if cells[name].isin([None, False, "none"]).all()]
        hidden = {*unused, "modelled", "broken"} - {"cell", "rtt_ms", "loss_pct", "intermediates"}
        view = views.as_text(views.marked(cells).drop(columns=list(hidden)))
        sys.stdout.write(tables.render(cells, view, "table"))
        prepare(experiment, options)
        return
    try:
        run_experiment(file, options)
    except KeyboardInterrupt:
        raise RunError(
            "Interrupted. What was measured is kept; the same command resumes."
        ) from None
