# The `openssl` command on your PATH, beside our own libssl. THIS FILE RUNS COMMANDS, as you.
# From OpenSSL 3.5 on, try `kex: X25519MLKEM768` and `auth: ML-DSA-44`.
# With oqs-provider, add `-provider, default, -provider, oqsprovider` to both commands, and try
# `kex: FrodoKEM-640-AES`.
name: openssl-command
stacks:
  command:
    server: [openssl, s_server, -quiet, -www, -accept, "{address}:{port}", -num_tickets, "0",
             -key, "{key}", -cert, "{leaf}", -cert_chain, "{intermediates}", -groups, "{kex}"]
    client: [openssl, s_client, -quiet, -connect, "{address}:{port}", -servername, "{host}",
             -CAfile, "{root}", -no-CApath, -no-CAstore, -verify_hostname, "{host}",
             -verify_return_error, -groups, "{kex}", -ciphersuites, "{cipher}"]
handshakes:
  stack: [openssl, command]
  kex: X25519
  auth: ECDSA-P256
network:
  rtt: 50ms
samples: 100
