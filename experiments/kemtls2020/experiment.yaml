# Schwabe, Stebila and Wiggers, "Post-quantum TLS without handshake signatures" (CCS 2020), in its
# round-3 edition. Run it with `pqshake reproduce kemtls2020`. A label's letters are the key exchange,
# the leaf, the intermediate and the root; with `leaf` the client holds the intermediate.
name: kemtls2020
handshakes:
  - {label: "errr, leaf", protocol: tls13, kex: X25519, auth: RSA-2048, ca: RSA-2048, cached: intermediates}
  - {label: "errr, chain", protocol: tls13, kex: X25519, auth: RSA-2048, ca: RSA-2048}
  - {label: "SFXR, leaf", protocol: tls13, kex: SIKEp434-compressed, auth: Falcon-512, ca: XMSSMT-979, root: Rainbow-I-Classic, cached: intermediates}
  - {label: "SFXR, chain", protocol: tls13, kex: SIKEp434-compressed, auth: Falcon-512, ca: XMSSMT-979, root: Rainbow-I-Classic}
  - {label: "SFRR, leaf", protocol: tls13, kex: SIKEp434-compressed, auth: Falcon-512, ca: Rainbow-I-Circumzenithal, cached: intermediates}
  - {label: "SFRR, chain", protocol: tls13, kex: SIKEp434-compressed, auth: Falcon-512, ca: Rainbow-I-Circumzenithal}
  - {label: "KDDD, leaf", protocol: tls13, kex: Kyber512, auth: Dilithium2, ca: Dilithium2, cached: intermediates}
  - {label: "KDDD, chain", protocol: tls13, kex: Kyber512, auth: Dilithium2, ca: Dilithium2}
  - {label: "NFFF, leaf", protocol: tls13, kex: NTRU-HPS-2048-509, auth: Falcon-512, ca: Falcon-512, cached: intermediates}
  - {label: "NFFF, chain", protocol: tls13, kex: NTRU-HPS-2048-509, auth: Falcon-512, ca: Falcon-512}
  - {label: "SSXR, leaf", protocol: kemtls, kex: SIKEp434-compressed, auth: SIKEp434-compressed, ca: XMSSMT-979, root: Rainbow-I-Circumzenithal, cached: intermediates}
  - {label: "SSXR, chain", protocol: kemtls, kex: SIKEp434-compressed, auth: SIKEp434-compressed, ca: XMSSMT-979, root: Rainbow-I-Circumzenithal}
  - {label: "SSRR, leaf", protocol: kemtls, kex: SIKEp434-compressed, auth: SIKEp434-compressed, ca: Rainbow-I-Circumzenithal, cached: intermediates}
  - {label: "SSRR, chain", protocol: kemtls, kex: SIKEp434-compressed, auth: SIKEp434-compressed, ca: Rainbow-I-Circumzenithal}
  - {label: "KKDD, leaf", protocol: kemtls, kex: Kyber512, auth: Kyber512, ca: Dilithium2, cached: intermediates}
  - {label: "KKDD, chain", protocol: kemtls, kex: Kyber512, auth: Kyber512, ca: Dilithium2}
  - {label: "NNFF, leaf", protocol: kemtls, kex: NTRU-HPS-2048-509, auth: NTRU-HPS-2048-509, ca: Falcon-512, cached: intermediates}
  - {label: "NNFF, chain", protocol: kemtls, kex: NTRU-HPS-2048-509, auth: NTRU-HPS-2048-509, ca: Falcon-512}
network:
  - {rtt: 31.1ms, bandwidth: 1Gbit}
  - {rtt: 195.6ms, bandwidth: 10Mbit}
samples: 20000
