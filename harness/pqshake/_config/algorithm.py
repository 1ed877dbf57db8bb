"""An entry of the catalogue, and the five places that one can come from."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Builtin:
    library: str
    name: str


@dataclass(frozen=True)
class Combination:
    parts: tuple["Algorithm", ...]


@dataclass(frozen=True)
class Model:
    # Bytes and milliseconds, by their keys in the catalogue.
    figures: tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Plugin:
    path: Path
    prefix: str
    sizes: tuple[tuple[str, int], ...]

    @cached_property
    def sha256(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


Source = Builtin | Combination | Model | Plugin


@dataclass(frozen=True)
class Algorithm:
    name: str
    kind: str
    source: Source
    level: int | None = None
    status: str | None = None
    code_point: int | None = None
    oid: str | None = None
    is_stateful: bool = False
    place: str = field(default="", compare=False)

    @property
    def signs(self) -> bool:
        return self.kind == "signature"

    @property
    def elements(self) -> list["Algorithm"]:
        """Itself, or what it is combined from."""
        if isinstance(self.source, Combination):
            return [element for part in self.source.parts for element in part.elements]
        return [self]

    @property
    def plugins(self) -> list[Plugin]:
        return [each.source for each in self.elements if isinstance(each.source, Plugin)]

    @property
    def is_modelled(self) -> bool:
        return any(isinstance(each.source, Model) for each in self.elements)

    @property
    def is_broken(self) -> bool:
        return any(each.status == "broken" for each in (self, *self.elements))

    def spec(self, *, with_paths: bool = False) -> dict[str, Any]:
        """All that decides what runs. A plug-in is known by its content, wherever it lies."""
        source: dict[str, Any]
        match self.source:
            case Builtin(library, name):
                source = {library: name}
            case Combination(parts):
                source = {"combine": [part.spec(with_paths=with_paths) for part in parts]}
            case Model(figures):
                source = {"model": dict(figures)}
            case Plugin(path, prefix, sizes) as plugin:
                found = {"path": str(path)} if with_paths else {"sha256": plugin.sha256}
                source = {"library": {**found, "prefix": prefix, **dict(sizes)}}
        numbers = {"code_point": self.code_point, "oid": self.oid}
        given = {key: value for key, value in numbers.items() if value is not None}
        return {"name": self.name, "kind": self.kind, "source": source, **given}
