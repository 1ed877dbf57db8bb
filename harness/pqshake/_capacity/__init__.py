"""How many clients a server can take."""
