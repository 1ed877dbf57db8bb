# The paper's key exchanges are hybrids with P-256.
P256-Kyber512-90s-r2: {kind: kem, combine: [P-256, Kyber512-90s-r2]}
P256-FrodoKEM-640-AES: {kind: kem, combine: [P-256, FrodoKEM-640-AES]}
P256-SIKEp434: {kind: kem, combine: [P-256, SIKEp434]}
