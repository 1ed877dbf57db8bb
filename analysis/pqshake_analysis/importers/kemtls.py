"""The raw files of Schwabe, Stebila and Wiggers's experiments, in each of their editions."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from pqshake_analysis.errors import InputError
from pqshake_analysis.importers.reading import Imported, columns, number
from pqshake_analysis.text_files import records

_NAME = re.compile(
    r"(?P<server>[^_]+(?:_[^_]+){1,3}?)(?:_clauth_(?P<client>[^_]+)_(?P<client_ca>[^_]+))?"
    r"_(?P<rtt>\d+\.?\d*)ms_(?P<loss>\d+\.?\d*)_(?P<rate>\d+)mbit\.csv"
)
_PROTOCOLS = {
    "kem": "kemtls",
    "kemtls": "kemtls",
    "sign": "tls13",
    "pdk": "kemtls-pdk",
    "optls": "optls",
}
_COLUMNS = {
    "client received server reply": "response_ms",
    "client authenticated server": "server_auth_ms",
    "server handshake completed": "server_done_ms",
}
_LATER_MAY_SEND = "client writing to server"


def knows(path: Path) -> bool:
    return bool(_NAME.fullmatch(path.name))


def read(path: Path) -> Iterator[Imported]:
    named, folder = _NAME.fullmatch(path.name), path.absolute().parent.name
    assert named
    if not (protocol := _PROTOCOLS.get(folder.split("-")[0])):
        raise InputError(
            f"{path}: its folder names the protocol. Keep it in one such as kemtls-int-chain."
        )
    marks = pd.DataFrame(
        {mark: number(text, place) / 1e6 if text else math.nan for mark, text in record.items()}
        for place, record in records(path)
    )
    is_first_edition = _LATER_MAY_SEND not in marks
    # In KEMTLS, "handshake completed" comes a round trip after the client may send.
    early = (
        "client handshake completed" if protocol == "tls13" else "client client encrypting traffic"
    )
    if (may_send := early if is_first_edition else _LATER_MAY_SEND) not in marks:
        raise InputError(
            f"{path}:1: it has neither `{_LATER_MAY_SEND}` nor `{early}`. Restore the file."
        )
    names = {mark: re.sub(r"\W+", "_", mark) + "_mark_ms" for mark in marks.columns} | _COLUMNS
    samples = marks.rename(columns=names | {may_send: "handshake_ms"})
    is_whole = samples["handshake_ms"].notna()
    samples["status"] = is_whole.map({True: "ok", False: "failed"})
    samples["error"] = is_whole.map({False: "the file has no time for it"})

    # In 2020 `cached` meant the intermediate; since then, the leaf.
    holds_leaf = folder.startswith("pdk") or (
        folder.startswith("sign-cached") and not is_first_edition
    )
    cached = "leaf" if holds_leaf else "none" if "int-chain" in folder else "intermediates"
    kex, auth, ca, root = [*named["server"].split("_"), None, None][:4]
    settings = {
        "protocol": protocol,
        "kex": kex,
        "auth": auth,
        "ca": None if holds_leaf else ca,
        "root": root,
    }
    settings |= {"cached": cached, "client_auth": named["client"], "client_ca": named["client_ca"]}
    rate = float(named["rate"])
    network = {
        "rtt_ms": float(named["rtt"]),
        "loss_pct": float(named["loss"]),
        "loss_unit": "buffer",
    }
    network |= {"bandwidth_down_mbit": rate, "bandwidth_up_mbit": rate}
    label = f"{folder} / {path.name[: named.start('rtt') - 1].replace('_', ' ')}"
    yield Imported(str(path), columns(label, **settings, **network), samples)
