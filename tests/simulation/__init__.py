"""A deterministic simulation of whole turns, judged by what the model meant and by what the server sent.

    python -m tests.simulation --turns 100000 --jobs 2    # counts for each invariant
    python -m tests.simulation --seed 1234                # the story of one turn

A seed draws a `deployment` and a `turn`. The `model` writes, the `server` cuts and parses that, `wire` puts it in
chunks, a client (`clients`, `hosts`) reads it through the plugin, and the `oracle` judges. Only the public API is used.
"""
