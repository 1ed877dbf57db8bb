"""report.html, one page that needs nothing else, and the tables beside it."""

import base64
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from pqshake_analysis import comparison, findings, flights, report_figures, schema, views
from pqshake_analysis.cautions import cautions
from pqshake_analysis.figures import canvas
from pqshake_analysis.papers import beside_its_paper
from pqshake_analysis.results import Results
from pqshake_analysis.store import write_text
from pqshake_analysis.tables import to_csv

# A longer table is folded, by network.
_MOST_OPEN_ROWS = 80


def write_tables(results: Results) -> None:
    write_text(results.folder / schema.FLIGHTS, to_csv(flights.flights(results)))
    write_text(results.folder / schema.MESSAGES, to_csv(flights.messages(results)))
    write_text(results.folder / schema.SUMMARY, to_csv(results.summary()))


def write_report(
    results: Results, metric: str = schema.DEFAULT_METRIC, path: Path | None = None
) -> Path:
    summary, manifest = results.summary(metric), results._manifest
    varying = views.varying_network_columns(summary)
    fixed = {
        name: summary[name].iloc[0]
        for name in views.NETWORK_COLUMNS
        if summary[name].nunique(dropna=False) == 1
    }
    window = [name for name in ("mtu", "initcwnd", "ip") if name in varying]
    sizes = views.marked(summary).dropna(subset="client_hello_bytes")[
        ["label", *window, *schema.SIZES]
    ]
    differences = comparison.compare(results, None, metric, (50, 95))
    is_whole = len(results._cells) == len(results._all_cells)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pqshake_analysis"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("report.html").render(
        manifest=manifest,
        paper=beside_its_paper(results) if manifest.get("paper") and is_whole else None,
        image=_image,
        rounded=views.rounded,
        metric=metric,
        cells=len(summary),
        samples=int(summary["n"].sum()),
        fixed_network=views.describe_network(fixed),
        findings=list(findings.findings(results, summary, differences)),
        methods=findings.methods(manifest, summary),
        cautions=list(cautions(summary, manifest)),
        sections=[
            each
            for each in map(_drawn, report_figures.sections(results, summary))
            if each["images"]
        ],
        tables=[
            (views.caption(table), _folded(table, views.readable))
            for table in [summary, *map(results.summary, _companions(summary, metric))]
        ],
        differences=_folded(differences, comparison.readable),
        flights=_folded(
            report_figures.at_lowest_loss(flights.flights(results)), views.readable_flights
        ),
        flights_caption=views.FLIGHTS_CAPTION,
        sizes=views.as_text(sizes.drop_duplicates()),
    )
    path = path or results.folder / schema.REPORT
    write_text(path, page)
    return path


def _companions(summary: pd.DataFrame, metric: str) -> list[str]:
    """Protocols differ in what they have done by the time that the client may send."""
    differ = len(summary[["protocol", "resumption"]].drop_duplicates()) > 1
    return ["server_auth_ms", "response_ms"] if differ and metric == schema.DEFAULT_METRIC else []


def _folded(
    table: pd.DataFrame, readable: Callable[[pd.DataFrame], pd.DataFrame]
) -> list[tuple[str | None, pd.DataFrame]]:
    if len(table) <= _MOST_OPEN_ROWS:
        return [(None, readable(table))] if len(table) else []
    parts = report_figures.networks(table, "loss_pct")
    return [(f"{name or 'All'}: {len(rows)} rows", readable(rows)) for name, rows in parts]


def _drawn(section: report_figures.Section) -> dict[str, Any]:
    images = [
        (caption, _image(figure)) for caption, figure in islice(section.drawings, section.most)
    ]
    return vars(section) | {
        "images": images,
        "is_cut_short": next(section.drawings, None) is not None,
    }


def _image(figure: Figure) -> dict[str, str]:
    source = "data:image/svg+xml;base64," + base64.b64encode(canvas.encode(figure, "svg")).decode()
    return {
        "source": source,
        "width": "column" if figure.get_figwidth() <= canvas.COLUMN else "page",
    }
