"""The action ledger: a tool call is claimed before it is made, so that it is made once."""
