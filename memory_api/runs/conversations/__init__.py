"""Conversations: one call logs a chat in a run, and keeps its episodes and statements.

`service` is the flow. `resent` tells new messages from known ones, `screening` applies the write
policy to the log, and `log` keeps the run. The memories come from `runs.promotion.episodes`.
`marks` hashes a message's `wording`, outside the `gaps` where it had secrets.
`repeated_secrets` finds a secret that only another message gives away.
`scopes` finds and clears memories by the conversation that they came from.
"""
