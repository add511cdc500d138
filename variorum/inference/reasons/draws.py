"""Posterior draws, pointwise log likelihood and predictive draws, in the groups that ArviZ reads."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro

from variorum.errors import InputError
from variorum.formats.netcdf import Groups
from variorum.inference.reasons.engines import NUM_CHAINS, Draws
from variorum.models.categorical import draw_index
from variorum.models.reasons.model import ReasonModel
from variorum.models.reasons.text import Text
from variorum.models.reasons.topic_chain import TINY

LARGE_SITES = ("theta", "beta", "lambda")


def site_dims(model: ReasonModel, text: Text) -> dict[str, list[str]]:
    """Each free latent's axes, named by its built-in part or else by its plates."""
    dims: dict[str, list[str]] = {}
    known = {
        site: names for part in model.conjugate_parts for site, names in getattr(part, "dims", {}).items()
    }
    if model.is_conjugate:
        return {
            site: known.get(site, [])
            for site in jax.eval_shape(model.priors, text)
            if site not in model.fixed
        }

    def record() -> None:
        for name, site in (
            numpyro.handlers.trace(numpyro.handlers.seed(model.tokens, 0)).get_trace(text).items()
        ):
            if site["type"] == "sample" and not site["is_observed"]:
                axes = [f"{name}_dim_{axis}" for axis in range(jnp.ndim(site["value"]))]
                for plate in site["cond_indep_stack"]:
                    axes[plate.dim - site["fn"].event_dim] = plate.name
                dims[name] = known.get(name, axes)

    jax.eval_shape(record)
    return dims


def _observe(
    model: ReasonModel, text: Text, values: dict[str, Any], chances: jax.Array
) -> tuple[Any, Any, Any]:
    """For one draw: each flag's log likelihood given the words and other flags, a new flag, and beta."""
    tokens = model.tokens_given(text, values)
    found = tokens.posterior()
    if tokens.rates is None:
        topic = draw_index(jnp.broadcast_to(tokens.topics.theta[:, None], found.topic.shape), chances[0])
        return found.log_likelihood, tokens.sample_words(chances[1], topic), tokens.beta
    unflagged = found.topic / (tokens.flag_likelihood(text.modified) + TINY)
    return (
        -jnp.log(unflagged.sum(-1)),
        tokens.sample_flags(chances[1], draw_index(unflagged, chances[0])),
        tokens.beta,
    )


def posterior_groups(
    draws: Draws,
    text: Text,
    *,
    topics: Sequence[int],
    leading_words: dict[int, int],
    labels: dict[str, Sequence[str]],
    num_draws: int,
    max_tokens: int | None,
    sites: Sequence[str],
) -> Groups:
    """ArviZ's groups.

    Args:
        topics: Each reason's topic. Sites with a topic axis keep these alone, unless named in `sites`.
        leading_words: Words whose probability to report, each with its topic.
        labels: Names along the axes "reason", "topic", "word" and "document".
    """
    model, rng = draws.model, np.random.default_rng(0)
    dims = site_dims(model, text)
    if unknown := set(sites) - set(dims):
        raise InputError(
            f"The model has no free latent {', '.join(sorted(unknown))}; it has {', '.join(dims)}."
        )
    if draws.diverging is not None:
        num_draws = draws.diverging.shape[1]
    if max_tokens is not None and text.lengths.sum() > max_tokens:
        count = max(1, int(max_tokens / text.lengths.mean()))
        text = text.take(np.sort(rng.choice(len(text.words), count, replace=False)))
    present, word_ids = text.present, list(leading_words)
    needed = None if "beta" in sites else np.union1d(text.words, word_ids).astype(int)
    kept = [site for site in dims if site in sites or site not in LARGE_SITES]
    rows: dict[str, list[np.ndarray]] = {name: [] for name in (*kept, "word_probability")}
    log_likelihood, predicted = [], []
    # A user's part may index NumPy arrays with the text, which must then stay concrete.
    observe = (
        partial(jax.jit(_observe), model, text)
        if model.is_conjugate
        else jax.jit(partial(_observe, model, text))
    )
    for values in draws.sample(NUM_CHAINS * num_draws, needed):
        chances = rng.random((2, *present.shape), np.float32)
        pointwise, new, beta = map(np.asarray, observe(values, chances))
        log_likelihood.append(pointwise[present])
        predicted.append(new[present])
        rows["word_probability"].append(beta[list(leading_words.values()), word_ids])
        for site in kept:
            rows[site].append(np.asarray(values[site]))

    def stack(axes: Sequence[str], arrays: Any) -> tuple[tuple[str, ...], np.ndarray]:
        array = np.asarray(arrays)
        return ("chain", "draw", *axes), array.reshape(NUM_CHAINS, num_draws, *array.shape[1:])

    posterior: dict[str, Any] = {}
    for site in kept:
        axes, array = list(dims[site]), np.array(rows[site])
        if "topic" in axes and site not in sites:
            array = array.take(topics, axes.index("topic") + 1)
            axes[axes.index("topic")] = "reason"
        posterior[site] = stack(axes, array)
    used = {axis for axes, _ in posterior.values() for axis in axes}
    if "word" not in used and "beta" not in model.fixed:
        posterior["word_probability"] = stack(["word"], rows["word_probability"])
        posterior["word"] = ("word",), [labels["word"][word] for word in word_ids]
    posterior |= {axis: ((axis,), list(names)) for axis, names in labels.items() if axis in used}

    name, seen = (
        ("lemma", text.words) if model.modifications is None else ("modified", text.modified.astype(np.int8))
    )
    token = {"token": (("token",), text.tokens[present])}
    groups = {
        "posterior": posterior,
        "log_likelihood": token | {name: stack(["token"], log_likelihood)},
        "posterior_predictive": token | {name: stack(["token"], np.array(predicted, seen.dtype))},
        "observed_data": token | {name: (("token",), seen[present])},
    }
    if draws.diverging is not None:
        groups["sample_stats"] = {"diverging": (("chain", "draw"), np.asarray(draws.diverging))}
    return groups
