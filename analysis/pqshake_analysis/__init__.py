"""Everything after the samples. Needs no root, no network and no native code.

Private to pqshake: the stable interface is `pqshake.load`.
"""

# Stands among the messages of a flight for the bytes that its records add.
RECORDS = "records"
