"""report.html and summary.csv: one page that needs nothing else, and its table."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import jinja2
import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from pqshake_analysis import figures, flights, schema, views
from pqshake_analysis.cautions import cautions
from pqshake_analysis.papers import Comparison, kasper2011, optls2018
from pqshake_analysis.results import Results
from pqshake_analysis.store import write_text
from pqshake_analysis.tables import to_csv

# More would make the page slow to write and to open. It says when some were left out.
_MOST_FIGURES_PER_SECTION = 12
_MOST_PANELS = 16
_SIZE_COLUMNS = [
    "client_hello_bytes",
    "server_flight_bytes",
    "public_key_bytes",
    "spare_bytes",
    "round_trips",
]

_PAPERS = {"kasper2011": kasper2011.compare, "optls2018": optls2018.compare}

Drawings = Iterator[tuple[str, Figure]]


@dataclass(frozen=True)
class _Section:
    title: str
    explanation: str
    # The caption and the data URL of each figure.
    images: list[tuple[str, str]]
    is_cut_short: bool


def write_tables(results: Results) -> None:
    write_text(results.folder / schema.FLIGHTS, to_csv(flights.flights(results)))
    write_text(results.folder / schema.MESSAGES, to_csv(flights.messages(results)))
    write_text(results.folder / schema.SUMMARY, to_csv(results.summary()))


def comparison(results: Results) -> Comparison | None:
    """With the paper that the run repeats, unless some of its cells were left out."""
    compare = _PAPERS.get(results._manifest.get("paper", ""))
    if compare is None or len(results._cells) < len(results._manifest["cells"]):
        return None
    with mpl.rc_context(figures.STYLE):
        return compare(results)


def write_report(
    results: Results, metric: str = schema.DEFAULT_METRIC, path: Path | None = None
) -> Path:
    summary = results.summary(metric)
    samples = results._stored(["cell", "status", metric]).to_pandas(strings_to_categorical=True)
    drawn = views.marked(summary)
    with mpl.rc_context(figures.STYLE):
        sections = [
            _section(
                "Against loss",
                "Bands are 95% intervals. A point is missing where there are too few samples, "
                "or where it falls among the timeouts.",
                _loss_figures(drawn),
            ),
            _section(
                "Side by side",
                "At the lowest loss of each network. Bars are 95% intervals.",
                _comparisons(drawn),
            ),
            _section(
                "Distributions",
                "A step is a round trip or a retransmission timer. A curve that ends below 100% "
                "had timeouts or failures.",
                _distribution_figures(drawn, samples),
            ),
        ]
    varying = views.varying_network_columns(summary)
    fixed = {name: summary[name].iloc[0] for name in views.NETWORK_COLUMNS if name not in varying}
    window = [name for name in ("mtu", "initcwnd") if name in varying]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pqshake_analysis"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("report.html").render(
        manifest=results._manifest,
        paper=comparison(results),
        as_image=_as_image,
        rounded=views.rounded,
        metric=metric,
        cells=len(summary),
        samples=len(samples),
        fixed_network=views.describe_network(fixed),
        cautions=list(cautions(summary, results._manifest)),
        sections=[section for section in sections if section.images],
        tables=[
            (views.caption(table), views.readable(table))
            for table in [summary, *map(results.summary, _companions(summary, metric))]
        ],
        flights=views.readable_flights(_at_lowest_loss(flights.flights(results))),
        flights_caption=views.FLIGHTS_CAPTION,
        sizes=views.as_text(drawn[["label", *window, *_SIZE_COLUMNS]].drop_duplicates()),
    )
    path = path or results.folder / schema.REPORT
    write_text(path, page)
    return path


def _companions(summary: pd.DataFrame, metric: str) -> list[str]:
    """Protocols differ in what they have done by the time that the client may send."""
    differ = len(summary[["protocol", "resumption"]].drop_duplicates()) > 1
    return ["server_auth_ms", "response_ms"] if differ and metric == schema.DEFAULT_METRIC else []


def _at_lowest_loss(table: pd.DataFrame) -> pd.DataFrame:
    return table.query("loss_pct == loss_pct.min()")


def _section(title: str, explanation: str, drawings: Drawings) -> _Section:
    images = [
        (caption, _as_image(figure))
        for caption, figure in islice(drawings, _MOST_FIGURES_PER_SECTION)
    ]
    return _Section(title, explanation, images, next(drawings, None) is not None)


def _as_image(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(figures.to_svg(figure)).decode()


def _networks(summary: pd.DataFrame, *apart_from: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """The cells in groups that differ in no network column but those named."""
    columns = [name for name in views.varying_network_columns(summary) if name not in apart_from]
    if not columns:
        yield "", summary
        return
    for values, cells in summary.groupby(columns, dropna=False):
        yield views.describe_network(dict(zip(columns, values, strict=True))), cells


def _in_runs_of(cells: pd.DataFrame, columns: list[str], length: int) -> Iterator[pd.DataFrame]:
    for _, run in cells.groupby(cells.groupby(columns, dropna=False).ngroup() // length):
        yield run


def _loss_figures(summary: pd.DataFrame) -> Drawings:
    for network, cells in _networks(summary, "rtt_ms", "loss_pct"):
        if cells["loss_pct"].nunique() > 1:
            for labels in figures.in_batches(list(cells["label"].unique())):
                for some in _in_runs_of(cells[cells["label"].isin(labels)], ["rtt_ms"], 4):
                    yield network, figures.against_loss(some, labels)


def _comparisons(summary: pd.DataFrame) -> Drawings:
    for network, cells in _networks(summary, "loss_pct"):
        loss = cells["loss_pct"].min()
        caption = ", ".join(filter(None, [network, views.describe_network({"loss_pct": loss})]))
        yield caption, figures.side_by_side(cells[cells["loss_pct"] == loss])


def _distribution_figures(summary: pd.DataFrame, samples: pd.DataFrame) -> Drawings:
    network = list(dict.fromkeys(["rtt_ms", "loss_pct", *views.varying_network_columns(summary)]))
    for labels in figures.in_batches(list(summary["label"].unique())):
        for some in _in_runs_of(summary[summary["label"].isin(labels)], network, _MOST_PANELS):
            yield "", figures.distributions(some, samples, labels, network)
