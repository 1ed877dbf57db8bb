"""The endpoint program: what it is told, and its commands that need no network."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from pqshake import _host
from pqshake._config.algorithm import Algorithm
from pqshake._config.handshake import Handshake
from pqshake_emulation.programs import Program, native_program, tethered

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# Raise this when certificates are laid out differently, so that cached ones are not used.
_CERTIFICATE_PROFILE = 1


def endpoint_command(name: str) -> list[str]:
    return tethered([native_program("pqshake-endpoint"), name], _host.caller())


def ask(command: str, settings: object = None) -> Any:
    with Program("The endpoint", endpoint_command(command)) as program:
        return program.ask(settings)


def on_every_core(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    pool = ThreadPoolExecutor(_host.cores())
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@cache
def versions() -> dict[str, str]:
    found: dict[str, str] = ask("versions")
    return found


def settings(handshake: Handshake) -> dict[str, Any]:
    protocol: dict[str, Any]
    if handshake.kex is None:
        protocol = {"up": handshake.up_bytes, "down": handshake.down_bytes}
    else:
        client = handshake.client_levels
        protocol = {
            "kex": _spec(handshake, handshake.kex),
            "offer": [_spec(handshake, share) for share in handshake.offer],
            "chain": _chain(
                handshake,
                handshake.levels,
                template=handshake.template.certificates if handshake.template else (),
                scts=handshake.scts,
                ocsp=handshake.ocsp,
                padding=handshake.padding_bytes,
            ),
            "client_chain": _chain(handshake, client, is_clients=True) if client else None,
            "cached": handshake.cached,
            "compression": handshake.compression,
            "cipher": "TLS_" + str(handshake.cipher).replace("-", "_"),
        }
    return {
        "protocol": {handshake.protocol: protocol},
        "flush": handshake.flush,
        "response_bytes": handshake.response_bytes,
    }


def _spec(handshake: Handshake, algorithm: Algorithm) -> dict[str, Any]:
    return algorithm.spec(with_paths=True) | {"slot": handshake.algorithms.index(algorithm)}


def _chain(handshake: Handshake, levels: Sequence[Algorithm], **extras: object) -> dict[str, Any]:
    content = [_CERTIFICATE_PROFILE, versions(), [level.spec() for level in levels], extras]
    name = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]
    return {
        "levels": [_spec(handshake, level) for level in levels],
        "folder": str(_host.cache_folder() / "keys" / name),
        **extras,
    }
