# yaml-language-server: $schema=algorithms.schema.json
#
# Your own algorithms. `pqshake algorithms --catalogue algorithms.yaml NAME` checks one.

# A hybrid of two that pqshake has.
X25519-Frodo640: {kind: kem, combine: [X25519, FrodoKEM-640-AES]}

# One that has no code yet. Its results are labelled as modelled.
Next-Signature:
  kind: signature
  model: {public_key: 1200B, signature: 3000B, sign: 0.4ms, verify: 0.1ms}

# Your own code, with the C interface of NIST's competition.
# My-Scheme:
#   kind: signature
#   library: {path: libmine.so, prefix: mine_, public_key: 1200B, secret_key: 2400B, signature: 3000B}
