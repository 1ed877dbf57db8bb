"""The algorithms, by name."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pqshake._config import document, units
from pqshake._config.document import Value, simplified, suggest

SHIPPED = Path(__file__).parents[3] / "algorithms.yaml"

_KINDS = ("kem", "signature", "nike")
_STATUSES = ("standard", "candidate", "retired", "broken")


@dataclass(frozen=True)
class Algorithm:
    name: str
    kind: str
    openssl: str
    level: int | None
    status: str | None
    place: str = field(compare=False)

    @property
    def signs(self) -> bool:
        return self.kind == "signature"

    def spec(self) -> dict[str, Any]:
        """All that decides what runs."""
        return {"name": self.name, "kind": self.kind, "source": {"openssl": self.openssl}}


class Catalogue:
    def __init__(self) -> None:
        self._by_spelling: dict[str, Algorithm] = {}
        self._names: list[str] = []
        for name, entry in document.read(SHIPPED).mapping().items():
            self._add(name, entry)

    def __iter__(self) -> Iterator[Algorithm]:
        return iter(dict.fromkeys(self._by_spelling.values()))

    def find(self, name: Value) -> Algorithm:
        if algorithm := self._by_spelling.get(simplified(name.text())):
            return algorithm
        remedy = suggest(name.text(), self._names, "`pqshake algorithms` lists them all.")
        raise name.error(f"no algorithm is named `{name.text()}`", remedy)

    def _add(self, name: str, entry: Value) -> None:
        keys = entry.mapping(("kind", "openssl", "aliases", "level", "status"))
        for required in ("kind", "openssl"):
            if required not in keys:
                raise entry.error(f"`{required}` is missing", "See docs/algorithms.md.")
        algorithm = Algorithm(
            name=name,
            kind=keys["kind"].choice(_KINDS),
            openssl=keys["openssl"].text(),
            level=units.COUNT.parse_whole(keys["level"], 1, 5) if "level" in keys else None,
            status=keys["status"].choice(_STATUSES) if "status" in keys else None,
            place=entry.place,
        )
        aliases = [alias.text() for alias in keys["aliases"].items()] if "aliases" in keys else []
        for spelling in (name, *aliases):
            taken = self._by_spelling.setdefault(simplified(spelling), algorithm)
            if taken is not algorithm:
                raise entry.error(
                    f"`{spelling}` already names {taken.name} ({taken.place})",
                    "A name means one algorithm, so choose another.",
                )
            self._names.append(spelling)
