# The catalogue: the one place where an algorithm is named. docs/algorithms.md has the keys.
# Names ignore case, - and _. A name means one version of one specification, for ever.
# `level` is NIST's post-quantum security category; classical algorithms have none.

# Diffie-Hellman
X25519: {kind: nike, openssl: X25519, status: standard, aliases: [Curve25519]}
X448: {kind: nike, openssl: X448, status: standard, aliases: [Curve448]}
P-256: {kind: nike, openssl: "EC:P-256", status: standard, aliases: [secp256r1, prime256v1]}
P-384: {kind: nike, openssl: "EC:P-384", status: standard, aliases: [secp384r1]}
P-521: {kind: nike, openssl: "EC:P-521", status: standard, aliases: [secp521r1]}

# ML-KEM (FIPS 203) and its registered hybrids
ML-KEM-512: {kind: kem, openssl: ML-KEM-512, level: 1, status: standard}
ML-KEM-768: {kind: kem, openssl: ML-KEM-768, level: 3, status: standard}
ML-KEM-1024: {kind: kem, openssl: ML-KEM-1024, level: 5, status: standard}
X25519MLKEM768: {kind: kem, openssl: X25519MLKEM768, level: 3, status: standard}
SecP256r1MLKEM768: {kind: kem, openssl: SecP256r1MLKEM768, level: 3, status: standard}
SecP384r1MLKEM1024: {kind: kem, openssl: SecP384r1MLKEM1024, level: 5, status: standard}

# Classical signatures
RSA-2048: {kind: signature, openssl: "RSA:2048", status: standard}
RSA-3072: {kind: signature, openssl: "RSA:3072", status: standard}
RSA-4096: {kind: signature, openssl: "RSA:4096", status: standard}
ECDSA-P256: {kind: signature, openssl: "EC:P-256", status: standard, aliases: [ecdsa_secp256r1_sha256]}
ECDSA-P384: {kind: signature, openssl: "EC:P-384", status: standard, aliases: [ecdsa_secp384r1_sha384]}
ECDSA-P521: {kind: signature, openssl: "EC:P-521", status: standard, aliases: [ecdsa_secp521r1_sha512]}
Ed25519: {kind: signature, openssl: ED25519, status: standard}
Ed448: {kind: signature, openssl: ED448, status: standard}

# ML-DSA (FIPS 204)
ML-DSA-44: {kind: signature, openssl: ML-DSA-44, level: 2, status: standard}
ML-DSA-65: {kind: signature, openssl: ML-DSA-65, level: 3, status: standard}
ML-DSA-87: {kind: signature, openssl: ML-DSA-87, level: 5, status: standard}

# SLH-DSA (FIPS 205)
SLH-DSA-SHA2-128s: {kind: signature, openssl: SLH-DSA-SHA2-128s, level: 1, status: standard}
SLH-DSA-SHA2-128f: {kind: signature, openssl: SLH-DSA-SHA2-128f, level: 1, status: standard}
SLH-DSA-SHA2-192s: {kind: signature, openssl: SLH-DSA-SHA2-192s, level: 3, status: standard}
SLH-DSA-SHA2-192f: {kind: signature, openssl: SLH-DSA-SHA2-192f, level: 3, status: standard}
SLH-DSA-SHA2-256s: {kind: signature, openssl: SLH-DSA-SHA2-256s, level: 5, status: standard}
SLH-DSA-SHA2-256f: {kind: signature, openssl: SLH-DSA-SHA2-256f, level: 5, status: standard}
SLH-DSA-SHAKE-128s: {kind: signature, openssl: SLH-DSA-SHAKE-128s, level: 1, status: standard}
SLH-DSA-SHAKE-128f: {kind: signature, openssl: SLH-DSA-SHAKE-128f, level: 1, status: standard}
SLH-DSA-SHAKE-192s: {kind: signature, openssl: SLH-DSA-SHAKE-192s, level: 3, status: standard}
SLH-DSA-SHAKE-192f: {kind: signature, openssl: SLH-DSA-SHAKE-192f, level: 3, status: standard}
SLH-DSA-SHAKE-256s: {kind: signature, openssl: SLH-DSA-SHAKE-256s, level: 5, status: standard}
SLH-DSA-SHAKE-256f: {kind: signature, openssl: SLH-DSA-SHAKE-256f, level: 5, status: standard}
