# Section V-F. The round trip is our choice: their clients were in four nearby regions.
name: sikeridis2020-capacity
handshakes:
  - {label: RSA-3072, kex: X25519, auth: RSA-3072}
  - {label: Dilithium II, kex: X25519, auth: Dilithium2-r2}
  - {label: Falcon-512, kex: X25519, auth: Falcon-512}
  - {label: Dilithium IV, kex: X25519, auth: Dilithium4-r2}
  - {label: Falcon-1024, kex: X25519, auth: Falcon-1024}
  - {label: Mixed, kex: X25519, auth: Dilithium4-r2, ca: Falcon-1024}
network:
  rtt: 25ms
timeout: 30s
