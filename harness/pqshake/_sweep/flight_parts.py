"""What a server's flight is made of, so that `explain` can say what to shrink."""

from pqshake import _implementations
from pqshake._config.handshake import RSA_TRANSPORT, Handshake
from pqshake._sweep.rehearsal import Rehearsal


def shrinkable_parts(handshake: Handshake, rehearsal: Rehearsal) -> list[tuple[str, int, str]]:
    """Each with its bytes, and the setting that changes it."""
    if not handshake.levels or handshake.cached == "leaf" or handshake.resumption != "none":
        return []
    issuer, leaf = map(_implementations.sizes, handshake.levels[-2:])
    signature = issuer.output
    proof = _implementations.sizes(prover := handshake.credential or handshake.levels[-1])
    parts = [
        (
            "the intermediates",
            sum(rehearsal.certificate_bytes[1:]),
            "cached: intermediates",
        ),
        ("the leaf's key", leaf.public_key, "auth"),
        ("the signature on the leaf", signature, "ca"),
        ("the SCTs", handshake.scts * signature, "scts"),
        ("the OCSP staple", handshake.ocsp * signature, "ocsp"),
        ("the padding", handshake.padding_bytes, "padding"),
        (
            "the credential",
            (proof.public_key + leaf.output) * bool(handshake.credential),
            "credential",
        ),
        ("the handshake's signature", proof.output * prover.signs, "auth"),
    ]
    if handshake.kex and handshake.kex != RSA_TRANSPORT:
        parts.append(("the key share", _implementations.sizes(handshake.kex).output, "kex"))
    return [part for part in parts if part[1]]
