import sys

from pqshake._cli.options import File, Style


def sizes(file: File, style: Style = "table") -> None:
    """Say whether each handshake fits the first flight, from one run in memory."""
    import pandas as pd

    from pqshake._console import warn
    from pqshake._errors import RunError
    from pqshake._sweep import rehearsal
    from pqshake._sweep.resolution import resolve
    from pqshake_analysis import tables, views

    experiment = resolve(file)
    rehearsals = rehearsal.rehearse_all(experiment)
    for warning in rehearsal.warnings(experiment, rehearsals):
        warn(warning)
    table = pd.DataFrame(
        {
            "label": cell.label,
            "mtu": cell.network.mtu,
            "initcwnd": cell.network.initcwnd,
            **rehearsals[cell.handshake].sizes(cell.network),
            **cell.handshake.marks(),
        }
        for cell in experiment.cells
        if not rehearsals[cell.handshake].error
    ).drop_duplicates()
    table["fits"] = table["spare_bytes"] >= 0
    view = views.marked(table).drop(columns=["modelled", "broken"])
    view["fits"] = table["fits"].map({True: "yes", False: "no"})
    caption = "It fits if the server's flight leaves spare_bytes in TCP's initial window."
    sys.stdout.write(tables.render(table, views.as_text(view), style, caption))
    if errors := rehearsal.errors(experiment, rehearsals):
        raise RunError(errors)
