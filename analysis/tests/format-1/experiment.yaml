name: format-1
handshakes:
  - {label: hybrid, kex: X25519MLKEM768, auth: ML-DSA-44}
  - {label: "=<b>$x_1$ & 50% | [red]", protocol: raw, up: 300B, down: 1200B}
network:
  rtt: 20ms
  loss: [0%, 10%, 100%]
samples: 12
timeout: 10s
