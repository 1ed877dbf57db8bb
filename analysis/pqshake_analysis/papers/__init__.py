"""A run set beside the paper that it repeats. Each module here is one paper."""

from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from pqshake_analysis.results import Results


@dataclass(frozen=True)
class Exhibit:
    title: str
    method: str
    table: pd.DataFrame
    figure: Figure | None = None


@dataclass(frozen=True)
class Claim:
    statement: str
    holds: bool
    evidence: str

    @property
    def verdict(self) -> str:
        return "holds" if self.holds else "differs"


@dataclass(frozen=True)
class Comparison:
    credit: str
    exhibits: list[Exhibit]
    claims: list[Claim]


def medians(results: Results, *columns: str) -> pd.DataFrame:
    """Each cell's grid, with the median of each of `columns`, or of a sum of columns as `a + b`."""
    samples = results.samples.query("status == 'ok'")
    values = pd.DataFrame({column: samples.eval(column) for column in columns})
    return results._cells.join(values.groupby(samples["cell"]).median(), on="cell")
