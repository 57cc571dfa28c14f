"""Take erased words out of the records that stay: episodes, what was made from them, and notes.

`search` finds them and `rewrites` changes them, in the transaction that accepts the erasure. So
no read has to check for them, and no crash leaves one behind. `embedding` follows the commit,
and `replies` the redaction of runs.
"""
