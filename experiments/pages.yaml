# How the handshake's penalty fades as pages grow, on our server and on nginx (`make nginx`).
name: pages
handshakes:
  - {stack: &both [openssl, nginx], kex: X25519, auth: ECDSA-P256, response: &pages [1kB, 10kB, 100kB, 1MB]}
  - {stack: *both, kex: X25519MLKEM768, auth: ML-DSA-44, response: *pages}
  - {stack: *both, kex: FrodoKEM-640-AES, auth: Falcon-512, response: *pages}
network:
  rtt: 31ms
samples: 100
