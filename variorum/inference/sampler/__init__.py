"""Markov chain Monte Carlo over stemmata.

`chain.step` makes three moves: on the `parameters`, on the `edges`, and on the topology (`regraft`).
They share the messages in a `cache`. `runs` compiles many steps, and `driver` runs chains until they agree.
"""

from variorum.inference.sampler import chain as chain
