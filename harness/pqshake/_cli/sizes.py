import sys

from pqshake._cli.options import File, Style

_CAPTION = "It fits if the server's flights leave spare_bytes in TCP's window."


def sizes(file: File, style: Style = "table") -> None:
    """Say whether each handshake fits the first flight, from one run in memory."""
    from pqshake._console import warn
    from pqshake._errors import RunError
    from pqshake._sweep import rehearsal
    from pqshake._sweep.resolution import resolve
    from pqshake_analysis import text_tables

    experiment = resolve(file)
    rehearsals = rehearsal.rehearse_all(experiment)
    for warning in rehearsal.warnings(experiment, rehearsals):
        warn(warning)
    cells = {(c.label, c.network.mtu, c.network.initcwnd): c for c in experiment.cells}
    rows, view = [], []
    for (label, mtu, initcwnd), cell in cells.items():
        found, marks = rehearsals[cell.handshake].sizes(cell.network), cell.handshake.marks()
        if (spare := found["spare_bytes"]) is not None:
            row = {"label": label, "mtu": mtu, "initcwnd": initcwnd, **found, "fits": spare >= 0}
            rows.append(row | marks)
            fits = "yes" if spare >= 0 else "no"
            view.append(row | {"label": text_tables.marked(label, marks), "fits": fits})
    if style == "csv" or style == "json":
        # Importing it takes longer than all the rest.
        import pandas as pd

        from pqshake_analysis import tables

        sys.stdout.write(tables.render(pd.DataFrame(rows), pd.DataFrame(), style))
    else:
        lines = [list(view[0]), *([str(value) for value in row.values()] for row in view)]
        sys.stdout.write(text_tables.render(lines, style, _CAPTION))
    if errors := rehearsal.errors(experiment, rehearsals):
        raise RunError(errors)
