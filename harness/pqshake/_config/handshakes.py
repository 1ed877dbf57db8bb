"""The `handshakes` grid."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pqshake._config import units
from pqshake._config.catalogue import Algorithm, Catalogue
from pqshake._config.document import Value
from pqshake._config.grid import Point

_CIPHERS = ("AES-128-GCM-SHA256", "AES-256-GCM-SHA384", "CHACHA20-POLY1305-SHA256")
_MOST_INTERMEDIATES = 4
_MOST_BYTES = 100_000_000
_COMMON_KEYS = {"label", "protocol", "flush", "response"}
# The keys that each protocol needs, then those that it may have.
_PROTOCOL_KEYS = {
    "tls13": (("kex", "auth"), ("stack", "ca", "root", "intermediates", "cipher")),
    "raw": (("up", "down"), ()),
}


@dataclass(frozen=True)
class Handshake:
    protocol: str
    flush: str = "library"
    response_bytes: int = 0
    stack: str | None = None
    kex: Algorithm | None = None
    # The root first, the leaf last.
    levels: tuple[Algorithm, ...] = ()
    cipher: str | None = None
    up_bytes: int | None = None
    down_bytes: int | None = None

    @property
    def auth(self) -> Algorithm | None:
        return self.levels[-1] if self.levels else None

    @property
    def algorithms(self) -> list[Algorithm]:
        return list(dict.fromkeys(filter(None, [self.kex, *self.levels])))

    def columns(self) -> dict[str, Any]:
        issuers = [level.name for level in self.levels[1:-1]]
        return {
            "protocol": self.protocol,
            "stack": self.stack,
            "kex": self.kex and self.kex.name,
            "auth": self.auth and self.auth.name,
            "ca": " > ".join(issuers if len(set(issuers)) > 1 else issuers[:1]) or None,
            "root": self.levels[0].name if self.levels else None,
            "intermediates": len(issuers) if self.levels else None,
            "cipher": self.cipher,
            "flush": self.flush,
            "up_bytes": self.up_bytes,
            "down_bytes": self.down_bytes,
            "response_bytes": self.response_bytes,
        }


def parsers(catalogue: Catalogue) -> dict[str, Callable[[Value], Any]]:
    def issuers(value: Value) -> Algorithm | tuple[Algorithm, ...]:
        if not value.is_mapping:
            return catalogue.find(value)
        chain = value.mapping(("chain",)).get("chain")
        if chain is None or len(chain.items()) > _MOST_INTERMEDIATES:
            raise value.error(
                f"expected 1 to {_MOST_INTERMEDIATES} intermediates", "Write `{chain: [A, B]}`."
            )
        return tuple(map(catalogue.find, chain.items()))

    return {
        "kex": catalogue.find,
        "auth": catalogue.find,
        "label": Value.text,
        "protocol": lambda value: value.choice(_PROTOCOL_KEYS),
        "stack": lambda value: value.choice(["openssl"]),
        "ca": issuers,
        "root": catalogue.find,
        "intermediates": lambda value: units.COUNT.parse_whole(value, 0, _MOST_INTERMEDIATES),
        "cipher": _cipher,
        "flush": lambda value: value.choice(["library", "flight"]),
        "response": lambda value: units.BYTES.parse_whole(value, 0, _MOST_BYTES),
        "up": lambda value: units.BYTES.parse_whole(value, 1, _MOST_BYTES),
        "down": lambda value: units.BYTES.parse_whole(value, 1, _MOST_BYTES),
    }


def resolve(point: Point) -> Handshake:
    given = point.values
    protocol = given.get("protocol", "tls13")
    _check_keys(point, protocol)
    common = {"flush": given.get("flush", "library"), "response_bytes": given.get("response", 0)}
    if protocol == "raw":
        return Handshake(protocol, up_bytes=given["up"], down_bytes=given["down"], **common)
    return Handshake(
        protocol,
        stack="openssl",
        kex=given["kex"],
        levels=_levels(given, point.sources),
        cipher=given.get("cipher", _CIPHERS[0]),
        **common,
    )


def _check_keys(point: Point, protocol: str) -> None:
    for key in _PROTOCOL_KEYS[protocol][0]:
        if key not in point.values:
            example = {"kex": "X25519", "auth": "ECDSA-P256"}.get(key, "1200B")
            raise point.grid.error(f"{protocol} needs `{key}`", f"Add, say, `{key}: {example}`.")
    # A grid of several protocols holds the keys of each.
    axis = point.grid.mapping(("protocol", *point.values)).get("protocol")
    protocols = [item.choice(_PROTOCOL_KEYS) for item in axis.items()] if axis else [protocol]
    used = _COMMON_KEYS.union(*(keys for name in protocols for keys in _PROTOCOL_KEYS[name]))
    for key, source in point.sources.items():
        if key not in used:
            raise source.error(f"{protocol} has no use for it", "Remove it, or change `protocol`.")


def _levels(given: Mapping[str, Any], sources: Mapping[str, Value]) -> tuple[Algorithm, ...]:
    ca = given.get("ca", given["auth"])
    if not isinstance(ca, tuple):
        return (given.get("root", ca), *[ca] * given.get("intermediates", 1), given["auth"])
    if given.get("intermediates", len(ca)) != len(ca):
        raise sources["intermediates"].error(
            f"`ca` lists {len(ca)} of them", "Remove `intermediates`; the list says how many."
        )
    return (given.get("root", ca[0]), *ca, given["auth"])


def _cipher(value: Value) -> str:
    spellings = {prefix + name: name for prefix in ("", "TLS-") for name in _CIPHERS}
    return spellings[value.choice(spellings)]
