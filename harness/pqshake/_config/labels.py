"""A name for each handshake: the user's, or one made from the fields that vary."""

import re
from collections.abc import Sequence
from typing import Any

from pqshake._config.document import Value
from pqshake._config.handshake import Handshake

_LONGEST = 200
# A label mentions these only where they are used.
_EXTRAS = ("scts", "ocsp", "compression", "padding", "cached", "resumption")
_LEADING = ("protocol", "kex", "auth")


def from_template(template: Value, handshake: Handshake) -> str:
    fields = _fields(handshake)

    def fill(match: re.Match[str]) -> str:
        if match[1] not in fields:
            known = ", ".join(f"{{{name}}}" for name in fields)
            raise template.error(f"`{match[0]}` is not a field", f"Use one of: {known}.")
        return str(fields[match[1]] if fields[match[1]] is not None else "none")

    if len(label := re.sub(r"\{(\w+)\}", fill, template.text())) > _LONGEST:
        raise template.error(f"it is over {_LONGEST} characters", "Shorten it.")
    return label


def from_differences(handshakes: Sequence[Handshake]) -> dict[Handshake, str]:
    stated = {handshake: _stated(handshake) for handshake in handshakes}
    raw, tls = (
        [each for each in stated.values() if bool(each["up"]) == is_raw] for is_raw in (True, False)
    )
    labels = {}
    varying_in = {is_raw: _varying(peers) for is_raw, peers in ((True, raw), (False, tls))}
    for handshake, fields in stated.items():
        varying = varying_in[bool(fields["up"])]
        parts = [fields[name] for name in _LEADING if name in varying]
        if handshake.protocol == "raw":
            parts = [f"raw {fields['up']} up, {fields['down']} down"]
        elif not parts:
            parts = [fields["kex"], fields["auth"]]
        parts += [
            name if fields[name] is True else f"{name} {fields[name]}"
            for name in varying
            if name not in (*_LEADING, "up", "down") and fields[name] is not None
        ]
        labels[handshake] = " / ".join(parts)
    return labels


def _varying(peers: Sequence[dict[str, Any]]) -> list[str]:
    return [name for name in peers[0] if len({peer[name] for peer in peers}) > 1] if peers else []


def _fields(handshake: Handshake) -> dict[str, Any]:
    return {
        name.removesuffix("_bytes"): f"{value}B"
        if "_bytes" in name and value is not None
        else value
        for name, value in handshake.columns().items()
    }


def _stated(handshake: Handshake) -> dict[str, Any]:
    """Without the fields that only follow from others."""
    fields = _fields(handshake)
    if handshake.levels and handshake.levels[0] == handshake.levels[1]:
        fields["root"] = None
    if fields["ca"] == fields["auth"]:
        fields["ca"] = None
    if handshake.client_levels[:1] == handshake.levels[-2:-1]:
        fields["client_ca"] = None
    if handshake.credential_form == "timed":
        fields["credential_form"] = None
    if (handshake.protocol, handshake.cached) == ("kemtls-pdk", "leaf"):
        fields["cached"] = None
    if handshake.cipher == "AES-128-GCM-SHA256":
        fields["cipher"] = None
    plain = _fields(Handshake(handshake.protocol))
    return fields | {name: None for name in _EXTRAS if fields[name] == plain[name]}
