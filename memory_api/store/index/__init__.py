"""The copy of a space's search index that a process keeps in memory.

Read `versions` (how a copy is known to be current), `copies` (what one holds, and how it is
patched) and `cache` (the budget). `memory.search.index` puts them together.
"""
