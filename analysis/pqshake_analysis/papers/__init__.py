"""A run set beside the paper that it repeats. Each module here with a `compare` is one paper."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module, resources
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from pqshake_analysis import schema, series, views
from pqshake_analysis.errors import InputError
from pqshake_analysis.results import Results

NAMES = (
    "pst2020",
    "sikeridis2020",
    "kemtls2020",
    "kemtls-pdk2021",
    "celi2021",
    "optls2018",
    "kasper2011",
)


@dataclass(frozen=True)
class Exhibit:
    title: str
    method: str
    content: pd.DataFrame | Figure

    @property
    def is_table(self) -> bool:
        return isinstance(self.content, pd.DataFrame)


@dataclass(frozen=True)
class Claim:
    statement: str
    # None if it cannot be tested here.
    holds: bool | None
    evidence: str
    # Said only if it differs.
    why: str = ""

    @property
    def verdict(self) -> str:
        return (
            "cannot be tested here" if self.holds is None else "holds" if self.holds else "differs"
        )

    @property
    def grounds(self) -> str:
        return f"{self.evidence} {self.why}".strip() if self.holds is False else self.evidence


@dataclass(frozen=True)
class Comparison:
    credit: str
    # The main figure is the first.
    exhibits: list[Exhibit]
    claims: list[Claim]
    not_built: str = ""

    def verdicts(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"claim": each.statement, "verdict": each.verdict, "evidence": each.grounds}
            for each in self.claims
        )


def beside_its_paper(results: Results) -> Comparison:
    if (name := results._manifest.get("paper")) not in NAMES:
        raise InputError(
            f"{results.folder} repeats no paper. `pqshake reproduce` makes a run that does."
        )
    compared: Comparison = import_module(f"{__name__}.{name.replace('-', '_')}").compare(
        results._with(results._all_cells)
    )
    return compared


def judged(
    statement: str, test: Callable[..., Any], evidence: str, *values: Any, why: str = ""
) -> Claim:
    """`values` go to the test and into the evidence. With one unknown there is no verdict."""
    if pd.isna(list(values)).any():
        return Claim(statement, None, "This run has too few samples for it.")
    return Claim(statement, bool(test(*values)), evidence.format(*values), why)


def published(name: str) -> pd.DataFrame:
    with (resources.files(__name__) / "published" / f"{name}.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file, comment="#")


def primitives_ms(results: Results) -> dict[Any, float]:
    """By name and operation."""
    speed = pd.read_csv(results.folder / schema.SPEED, index_col=["name", "operation"])
    return (speed["microseconds"] / 1e3).to_dict()


def medians(results: Results, *columns: str) -> pd.DataFrame:
    """Each cell's grid and look, with the median of each of `columns`, or of a sum as `a + b`."""
    samples = results.samples.query("status == 'ok'")
    values = pd.DataFrame({column: samples.eval(column) for column in columns})
    cells = results._cells.merge(series.looks(results._cells))
    return cells.join(values.groupby(samples["cell"]).median(), on="cell")


def named(table: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    """For a reader: these columns under these names, after the label with its marks."""
    return views.marked(table)[["label", *columns]].rename(columns=columns)
