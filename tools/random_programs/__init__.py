"""What `tools/fuzz` does.

`generate` draws a `Program`, a tree of source text in which each expression carries `Facts`: bounds
that hold on every correct device. `trial` runs it and judges the results by those facts, and
`shrink` cuts a failing tree down by edits that keep the facts true.
"""
