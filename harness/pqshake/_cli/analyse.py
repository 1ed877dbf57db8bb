import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from pqshake._cli.options import Folder, Metric, Style, Where, parse_percentiles


def summary(
    folder: Folder,
    metric: Metric = "handshake_ms",
    percentiles: Annotated[
        str, Option(metavar="75,99.9", help="Percentiles beside 50, 95 and 99.")
    ] = "",
    style: Style = "table",
    where: Where = None,
) -> None:
    """Print a row for each cell: percentiles with their 95% intervals."""
    from pqshake._console import warn
    from pqshake_analysis import tables, views
    from pqshake_analysis.cautions import cautions
    from pqshake_analysis.results import Results

    results = Results(folder, where or ())
    cells = results.summary(metric, parse_percentiles(percentiles))
    sys.stdout.write(tables.render(cells, views.readable(cells), style, views.caption(cells)))
    for caution in cautions(cells, results._manifest):
        warn(caution)


def export(folder: Folder, where: Where = None) -> None:
    """Print a CSV row for each sample, in the order in which they are stored."""
    from pqshake_analysis.results import Results
    from pqshake_analysis.tables import to_csv

    for number, block in enumerate(Results(folder, where or ())._blocks()):
        sys.stdout.write(to_csv(block, header=number == 0))


def flights(
    folder: Folder,
    messages: Annotated[bool, Option("--messages", help="A row for each message.")] = False,
    style: Style = "table",
    where: Where = None,
) -> None:
    """Print each cell's flights: their bytes, and when each end was done with them."""
    from pqshake_analysis import flights, tables, views
    from pqshake_analysis.results import Results

    results = Results(folder, where or ())
    table = flights.messages(results) if messages else flights.flights(results)
    caption = "" if messages else views.FLIGHTS_CAPTION
    sys.stdout.write(tables.render(table, views.readable_flights(table), style, caption))


def report(
    folder: Folder,
    metric: Metric = "handshake_ms",
    where: Where = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Where it goes [default: DIR/report.html].")
    ] = None,
) -> None:
    """Write the report again, and print where it is."""
    from pqshake_analysis.report import write_report
    from pqshake_analysis.results import Results

    print(write_report(Results(folder, where or ()), metric, out))
