import sys

from pqshake._cli.options import Style


def algorithms(style: Style = "table") -> None:
    """List the algorithms, with sizes read from their implementations."""
    import pandas as pd

    from pqshake import _native
    from pqshake._config.catalogue import Catalogue
    from pqshake_analysis import tables, views

    entries = list(Catalogue())
    sizes = _native.on_every_core(lambda entry: _native.ask("sizes", entry.spec()), entries)
    listing = pd.DataFrame(
        {
            "name": entry.name,
            "kind": entry.kind,
            "public_key_bytes": size["public_key"],
            "ciphertext_bytes": None if entry.signs else size["output"],
            "signature_bytes": size["output"] if entry.signs else None,
            "level": entry.level,
            "status": entry.status,
            "source": _native.implementation(entry),
            "places": "auth ca root" if entry.signs else "kex",
        }
        for entry, size in zip(entries, sizes, strict=True)
    )
    sys.stdout.write(tables.render(listing, listing.map(views.plain), style))
