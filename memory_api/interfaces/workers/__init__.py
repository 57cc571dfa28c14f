"""Serve in several processes, since one interpreter can use little more than one core.

The first process serves at once, runs the background jobs, and starts the others. It accepts every
connection, and passes each to the process that has the fewest. Left to the kernel, most of a
client's pool can land on one process and stay there.
"""
