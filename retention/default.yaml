# The retention policy of a new tenant. No active memory expires unless its writer asks for that.
rules:
  - name: review-unconfirmed
    match:
      trust: [unconfirmed]
    review_after: P90D

  - name: expire-pending
    match:
      records: [pending]
    max_age: P30D

  - name: expire-finished-runs
    match:
      records: [finished_run]
    max_age: P30D

  - name: expire-contexts
    match:
      records: [context]
    max_age: P7D

# What happens to a run that read a memory which is later erased: `redact` replaces the quotes in
# it, and `drop` destroys the run, since a paraphrase cannot be found.
runs_that_read_erased: redact
