"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

File = Annotated[Path, Argument(metavar="FILE", help="An experiment file.")]
Folder = Annotated[Path, Argument(metavar="DIR", help="A run's folder.")]
Metric = Annotated[str, Option(metavar="COLUMN", help="The sample column to summarise.")]
Where = Annotated[
    list[str] | None,
    Option(metavar="KEY=VALUE", help="Only cells with this column value, as in rtt_ms=31."),
]
Style = Annotated[
    Literal["table", "csv", "json", "markdown", "latex"],
    Option("--format", help="csv and json have every column."),
]
