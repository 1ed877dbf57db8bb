# Every algorithm that OpenSSL has and some of liboqs's, over a link without loss.
# `make smoke` fails if one fails.
name: smoke
handshakes:
  - kex:
      [X25519, X448, P-256, P-384, P-521, ML-KEM-512, ML-KEM-768, ML-KEM-1024,
       X25519MLKEM768, SecP256r1MLKEM768, SecP384r1MLKEM1024, X448MLKEM1024,
       FrodoKEM-640-AES, BIKE-L1, HQC-128, Kyber512, sntrup761]
    auth: ECDSA-P256
  - kex: X25519
    auth:
      [RSA-2048, RSA-3072, RSA-4096, ECDSA-P384, ECDSA-P521, Ed25519, Ed448,
       ML-DSA-44, ML-DSA-65, ML-DSA-87,
       Falcon-512, Dilithium2, MAYO-1, CROSS-rsdpg-128-fast, UOV-Ip-pkc,
       SLH-DSA-SHA2-128f, SLH-DSA-SHA2-192f, SLH-DSA-SHA2-256f,
       SLH-DSA-SHAKE-128f, SLH-DSA-SHAKE-192f, SLH-DSA-SHAKE-256f]
  # These take up to seconds to sign, so they sign no certificates.
  - kex: X25519
    auth:
      [SLH-DSA-SHA2-128s, SLH-DSA-SHA2-192s, SLH-DSA-SHA2-256s,
       SLH-DSA-SHAKE-128s, SLH-DSA-SHAKE-192s, SLH-DSA-SHAKE-256s]
    ca: ECDSA-P256
network:
  rtt: 2ms
  bandwidth: 100Mbit
samples: 2
