"""The endpoint program: what it is told, and its commands that need no network."""

import hashlib
import json
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from pqshake import _host
from pqshake._config.algorithm import Algorithm
from pqshake._config.handshake import RSA_TRANSPORT, Handshake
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


@cache
def cycles_per_second() -> float | None:
    rate: float | None = ask("cycles")
    return rate


def settings(handshake: Handshake, folders: Mapping[str, str] | None = None) -> dict[str, Any]:
    """`folders` hold each end's chain, if those are not the cache's."""
    raw = {"up": handshake.up_bytes, "down": handshake.down_bytes}
    # Our libssl is nginx's client.
    stack = "lab" if handshake.stack == "lab" or handshake.external else "openssl"
    return {
        "stack": {stack: _tls(handshake, folders)} if handshake.stack else {"raw": raw},
        "flush": handshake.flush,
        "response_bytes": handshake.response_bytes,
    }


def names(handshake: Handshake) -> dict[str, Any]:
    """What libssl calls its algorithms, and the host that its leaf names. Makes its keys."""
    found: dict[str, Any] = ask("names", _tls(handshake))
    return found


def specs(handshake: Handshake) -> list[dict[str, Any]]:
    return [each.spec(with_paths=True) | {"slot": n} for n, each in enumerate(handshake.algorithms)]


def key_folders(handshake: Handshake) -> dict[str, str]:
    tls = _tls(handshake)
    chains = {"server": tls["chain"], "client": tls["client_chain"]}
    return {end: chain["folder"] for end, chain in chains.items() if chain}


def _tls(handshake: Handshake, folders: Mapping[str, str] | None = None) -> dict[str, Any]:
    spec = dict(zip(handshake.algorithms, specs(handshake), strict=True)).__getitem__

    def chain(
        levels: Sequence[Algorithm], credential: Algorithm | None, **extras: object
    ) -> dict[str, Any]:
        content = [_CERTIFICATE_PROFILE, versions(), [level.spec() for level in levels], extras]
        delegated = None
        if credential:
            is_timed = extras.get("is_clients") or handshake.credential_form == "timed"
            delegated = {"algorithm": spec(credential), "expires": _expiry() if is_timed else None}
            # A credential is signed with its code points, which may follow from the slots.
            content += [credential.spec(), delegated, spec(levels[-1])["slot"]]
        name = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]
        folder = str(_host.cache_folder() / "keys" / name)
        if folders:
            folder = folders["client" if extras.get("is_clients") else "server"]
        return {"levels": [*map(spec, levels)], "credential": delegated, "folder": folder, **extras}

    kex, client = handshake.kex, handshake.client_levels
    return {
        "protocol": handshake.protocol,
        "kex": spec(kex) if kex and kex != RSA_TRANSPORT else None,
        "offer": [spec(share) for share in handshake.offer if share != RSA_TRANSPORT],
        "chain": chain(
            handshake.levels,
            handshake.credential,
            template=handshake.template.certificates if handshake.template else (),
            scts=handshake.scts,
            ocsp=handshake.ocsp,
            padding=handshake.padding_bytes,
        ),
        "client_chain": chain(client, handshake.client_credential, is_clients=True)
        if client
        else None,
        "cached": handshake.cached,
        "compression": handshake.compression,
        "resumption": handshake.resumption,
        "cipher": "TLS_" + str(handshake.cipher).replace("-", "_"),
    }


@cache
def _expiry() -> int:
    """A credential may last a week. Within a day this stays the same, so its keys are cached."""
    day = 24 * 3600
    return (int(time.time()) // day + 7) * day
