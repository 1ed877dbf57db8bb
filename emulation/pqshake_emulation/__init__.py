"""The network between a client and a server. Knows nothing of TLS.

Private to pqshake: nothing here is a stable interface.
"""
