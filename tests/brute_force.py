"""Slow, plain references: every assignment of readings to the nodes of a tiny tree."""

import jax
import jax.numpy as jnp
import numpy as np

from variorum.models import Site
from variorum.models.copying.opening import redraw_of, root_of
from variorum.texts.collation import LACUNA, Collation

WORDS = ["river", "riuer", "gate", "", "boat", "boat,"]


def random_collation(rng, num_witnesses, num_units):
    """Up to three readings a unit, with omissions, lacunae and constant units."""

    def row(unit):
        readings = ["gate", *rng.choice([*WORDS, f"gat{unit}"], 2, replace=False).tolist()][: 1 + unit % 3]
        cells = [None if rng.random() < 0.2 else str(rng.choice(readings)) for _ in range(num_witnesses - 1)]
        return ["gate", *cells]

    return Collation.from_rows("ABCDEFGHIJKL"[:num_witnesses], map(row, range(num_units)))


def random_parents(rng, num_nodes):
    order, parents = rng.permutation(num_nodes), np.full(num_nodes, -1)
    for place in range(1, num_nodes):
        parents[order[place]] = order[rng.integers(place)]
    return parents


@jax.jit
def _tables(model, site, rates):
    def in_class(rate_class):
        own = site._replace(rate_class=rate_class)
        redraw = redraw_of(model, own)
        on_edges = jax.vmap(lambda rate: redraw._replace(chance=model.on_edge(redraw.chance, rate)).matrix())
        return on_edges(rates), root_of(model, own)

    shares = model.class_weights()
    transitions, roots = jax.vmap(in_class)(jnp.arange(len(shares)))
    return transitions, roots * shares[:, None], model.site_weight(site), model.log_choices(site)


def tables(model, sites, index, rates, width=4):
    """P(copy | exemplar) by class and edge, P(class, archetype), and the site's weight and constant."""
    text, state = sites.texts[index], np.arange(width)
    features = {
        name: np.pad(value, [(0, width - size) for size in value.shape]) if value.ndim else value
        for name, value in model.features(text, sites.collation).items()
    }
    site = Site(state < len(text.readings), (state == len(text.readings)) & model.is_open, features, 0)
    transitions, roots, weight, log_choices = jax.device_get(_tables(model, site, rates))
    size = site.exists.sum()
    return transitions[..., :size, :size], roots[:, :size], weight, log_choices


def joint(transitions, roots, parents, cells):
    """P(class, every node's state, the witnesses' cells), with one axis for each."""
    states = np.indices((roots.shape[1],) * len(parents))
    chance = np.ones((len(roots), *states.shape[1:]))
    for node, parent in enumerate(parents):
        chance *= (
            roots[:, states[node]] if parent < 0 else transitions[:, node][:, states[parent], states[node]]
        )
        if node < len(cells) and cells[node] != LACUNA:
            chance *= states[node] == cells[node]
    return chance


def log_likelihood(model, sites, parents, rates):
    total = 0.0
    for index, cells in enumerate(sites.states):
        transitions, roots, weight, log_choices = tables(model, sites, index, rates)
        if roots.shape[1] > 1:
            total += weight * (np.log(joint(transitions, roots, parents, cells).sum()) + log_choices)
    return total
