"""Combinations that cannot work, and why."""

from collections.abc import Iterator

from pqshake._config.algorithm import Algorithm
from pqshake._config.handshake import Handshake
from pqshake._implementations import Sizes, sizes

# TLS gives most lengths 16 bits, and that of a whole message 24.
_FIELD_BYTES, _MESSAGE_BYTES = 2**16 - 1, 2**24 - 1
# Generous allowances for what shares a field with a key share or a signature.
_HELLO_BYTES, _SCT_BYTES, _STAPLE_BYTES, _CERTIFICATE_BYTES = 400, 50, 300, 2000

# The key to blame, and the reason with its remedy.
Obstacle = tuple[str, str]


def obstacle(handshake: Handshake) -> Obstacle | None:
    return next(_obstacles(handshake), None) if handshake.kex else None


def places(algorithm: Algorithm, known: Sizes) -> list[str]:
    """The keys of a grid that it may be the value of."""
    if not algorithm.signs:
        return [] if _why_no_share(algorithm, known) else ["kex"]
    return ["ca", "root"] if _why_no_leaf(algorithm, known) else ["auth", "ca", "root"]


def _obstacles(handshake: Handshake) -> Iterator[Obstacle]:
    assert handshake.kex
    for key, share in [("kex", handshake.kex), *(("offer", share) for share in handshake.offer)]:
        if reason := _why_no_share(share, sizes(share)):
            yield key, reason
    if sum(sizes(share).public_key for share in handshake.offer) > _FIELD_BYTES - _HELLO_BYTES:
        yield "offer", "These shares together overflow a hello's 65,535 bytes. Offer fewer."
    issuers = ["root", *["ca"] * (len(handshake.levels) - 2)]
    yield from _chain_obstacles(handshake.levels, [*issuers, "auth"])
    yield from _chain_obstacles(handshake.client_levels, ["client_ca", "client_auth"])
    yield from _extra_obstacles(handshake)


def _chain_obstacles(levels: tuple[Algorithm, ...], keys: list[str]) -> Iterator[Obstacle]:
    if levels and (reason := _why_no_leaf(levels[-1], sizes(levels[-1]))):
        yield keys[-1], reason
    for key, issuer in reversed(list(zip(keys, levels[:-1], strict=False))):
        if not issuer.signs:
            yield (
                key,
                f"{issuer.name} cannot sign, so it cannot issue certificates. Use a signature.",
            )


def _extra_obstacles(handshake: Handshake) -> Iterator[Obstacle]:
    *above, issuer, leaf = handshake.levels
    signature = sizes(issuer).output
    if handshake.scts * (signature + _SCT_BYTES) > _FIELD_BYTES:
        yield (
            "scts",
            f"{handshake.scts} SCTs by {issuer.name} overflow their 65,535 bytes. Use fewer.",
        )
    if handshake.ocsp and signature + _STAPLE_BYTES > _FIELD_BYTES:
        yield "ocsp", f"A staple by {issuer.name} overflows its 65,535 bytes. Use another `ca`."
    if handshake.ocsp and handshake.compression != "none":
        yield "ocsp", "libssl leaves the staple out of a compressed chain. Use one or the other."
    total = handshake.padding_bytes + 2 * _FIELD_BYTES
    total += sum(
        sizes(level).public_key + _CERTIFICATE_BYTES for level in (*above, issuer, leaf)[1:]
    )
    if total + sum(sizes(level).output for level in (*above, issuer)) > _MESSAGE_BYTES:
        yield "auth", "The chain overflows a TLS message's 16 MB. Use fewer or smaller keys."


def _why_no_share(algorithm: Algorithm, known: Sizes) -> str | None:
    if algorithm.signs:
        return f"{algorithm.name} is a signature and exchanges no key. Use it as `auth`."
    if max(known) > _FIELD_BYTES - _HELLO_BYTES:
        return (
            f"{algorithm.name} has a key share of {max(known):,} bytes, and TLS has 65,535 for all "
            "of a hello's extensions. Use a smaller KEM."
        )
    return None


def _why_no_leaf(algorithm: Algorithm, known: Sizes) -> str | None:
    if not algorithm.signs:
        return (
            f"{algorithm.name} cannot sign, and in TLS 1.3 a peer proves itself by signing. "
            "Authenticating with a KEM is another protocol, KEMTLS. Use a signature."
        )
    if algorithm.is_stateful:
        return (
            f"{algorithm.name} is stateful, and would run out of signatures in handshakes. "
            "Use it as `ca` or `root`."
        )
    if known.output > _FIELD_BYTES:
        return (
            f"{algorithm.name} has signatures of {known.output:,} bytes, and CertificateVerify "
            "holds 65,535. Use it as `ca` or `root`."
        )
    return None
