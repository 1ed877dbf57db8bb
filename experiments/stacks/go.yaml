# Go's crypto/tls, beside our own libssl. THIS FILE RUNS COMMANDS, as you.
# First, with Go 1.24 or later, in this folder: go build -o go-tls go-tls.go
name: go
stacks:
  go:
    server: [./go-tls, server, "{address}:{port}", "{group}", "{chain}", "{key}"]
    client: [./go-tls, client, "{address}:{port}", "{group}", "{root}", "{host}"]
handshakes:
  stack: [openssl, go]
  kex: [X25519, X25519MLKEM768]
  auth: ECDSA-P256
network:
  rtt: 50ms
samples: 100
