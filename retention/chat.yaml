# For chat programs: the default policy, and episodes go after 90 days. Their statements stay.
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

  - name: expire-episodes
    match:
      kinds: [episode]
    max_age: P90D

runs_that_read_erased: redact
