"""The endpoint program: what it is told, and its commands that need no network."""

import hashlib
import json
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from pqshake import _host
from pqshake._config.catalogue import Algorithm
from pqshake._config.handshakes import Handshake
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


def implementation(algorithm: Algorithm | None) -> str | None:
    return f"openssl {versions()['openssl']}" if algorithm else None


def settings(handshake: Handshake) -> dict[str, Any]:
    protocol: dict[str, Any]
    if handshake.kex is None:
        protocol = {"up": handshake.up_bytes, "down": handshake.down_bytes}
    else:
        protocol = {
            "kex": handshake.kex.spec(),
            "chain": _chain({"levels": [level.spec() for level in handshake.levels]}),
            "cipher": "TLS_" + str(handshake.cipher).replace("-", "_"),
        }
    return {
        "protocol": {handshake.protocol: protocol},
        "flush": handshake.flush,
        "response_bytes": handshake.response_bytes,
    }


def _chain(spec: dict[str, Any]) -> dict[str, Any]:
    content = json.dumps([_CERTIFICATE_PROFILE, versions(), spec], sort_keys=True)
    name = hashlib.sha256(content.encode()).hexdigest()[:24]
    return {**spec, "folder": str(_host.cache_folder() / "keys" / name)}
