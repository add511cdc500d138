"""Trees as arrays, their prior, and the constraints on them.

A tree takes four forms. In all but the first, the witnesses are the first nodes, in the collation's order.

`Stemma` (`texts.stemma`)
    Names and rows of edges, for users and files. It alone may hold contamination.
parents
    A NumPy array of each node's exemplar, `NO_PARENT` at the root. All work outside JAX uses this form,
    with the rates of the edges in a second array: `relations` reads it, and `pruning` reshapes it.
`Tree` (`tree`)
    The parents padded to a fixed size, with a top-down order, for the likelihood and Semstem.
`BinaryTree` (`binary`)
    Bifurcating, with edges of rate 0 contracted, so that the sampler's moves keep the number of nodes.

Every conversion goes through the parents:

    form          from parents                 to parents
    Stemma        tree.stemma_of               tree.parents_of
    Tree          tree.tree_from_parents       Tree.on_host
    BinaryTree    binary.expand                binary.contract
"""
