"""Layer 5: erase records and all that was made from them. Only this layer deletes a person's data.

Read in the order in which an erasure runs:

1. `service`: the use case. `targets` authorizes the request and finds what it names.
2. `plan`: follow the lineage to everything that must go, and to the runs that may quote it.
   `withdrawal` holds back what a model may not erase. `statements` adds those of an episode.
3. `acceptance`: one transaction hides all of it and writes the ledger. `completion` follows.
   In that transaction, `kept_records` takes the words out of episodes and other records that stay.
   For a whole owner, `access` ends their keys and sign-ins.
4. `redaction`: remove the quotes from runs, while the erased words can still be read. For a
   day, `redaction.late_writes` removes them from what those runs are sent.
5. `destroy`: check for holds, then destroy the keys and rows, by `store.queries.deletion`.
6. `receipts`: sign what was done.

`expiry` removes expired records through the same `destroy`. `retry` finishes a redaction that a
crash left undone, when a request meets it. `large_runs` keeps their search out of a server.

The rest of the promise is kept elsewhere. `store.conditions` keeps what is hidden out of reads,
`store.sealing` gives each row its key, `ops.scrub` clears the database's files, and `ops.replay`
erases again after a restore.
"""
