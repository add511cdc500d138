"""Posterior draws, pointwise log likelihood and predictive draws, in the groups that ArviZ reads."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro

from variorum.errors import InputError
from variorum.formats.netcdf import Groups
from variorum.inference.reasons.engines import NUM_CHAINS, Posterior
from variorum.inference.reasons.findings import Causes
from variorum.inference.reasons.laplace import site_sizes
from variorum.models.categorical import draw_index
from variorum.models.reasons import process
from variorum.models.reasons.changes import Changes
from variorum.models.reasons.model import PROCESS_DIMS, ReasonModel
from variorum.models.reasons.text import Text
from variorum.models.reasons.topic_chain import TINY

LARGE_SITES = ("theta", "beta", "lambda", "attention", "reason_by_hand")


def site_dims(model: ReasonModel, text: Text) -> dict[str, list[str]]:
    """Each free latent's axes, named by its built-in part or else by its plates."""
    dims: dict[str, list[str]] = {}
    known = {
        site: names for part in model.conjugate_parts for site, names in getattr(part, "dims", {}).items()
    }
    known |= PROCESS_DIMS
    if model.is_conjugate:
        sites = list(jax.eval_shape(model.priors, text.take(slice(1))))
        if model.has_events and text.changes is not None:
            sites += site_sizes(text.changes, has_attention=model.attention is not None)
        return {site: known.get(site, []) for site in sites if site not in model.fixed}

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


def _flags_alone(
    model: ReasonModel, text: Text, values: dict[str, Any], chances: jax.Array
) -> tuple[Any, Any]:
    """For one draw: each flag's log likelihood given the words and other flags, and a new flag."""
    tokens = model.tokens_given(text, values)
    found = tokens.posterior()
    if tokens.rates is None:
        topic = draw_index(jnp.broadcast_to(tokens.topics.theta[:, None], found.topic.shape), chances[0])
        return found.log_likelihood, tokens.sample_words(chances[1], topic)
    unflagged = found.topic / (tokens.flag_likelihood(text.modified) + TINY)
    return -jnp.log(unflagged.sum(-1)), tokens.sample_flags(chances[1], draw_index(unflagged, chances[0]))


def _begun(changes: Changes) -> np.ndarray:
    """Whether each token is the middle one of a change of content."""
    return np.bincount(changes.middle[changes.extent > 0], minlength=len(changes.stretch)) > 0


def _chances_to_begin(
    posterior: Posterior, changes: Changes, tokens: np.ndarray, count: int
) -> Iterator[np.ndarray]:
    """For each draw, the chance that each of `tokens` is the middle of a change of content."""
    rng, stretch = np.random.default_rng(0), changes.stretch[tokens]
    for found in posterior.processes(count):
        intensity = process.stretch_intensity(changes, found)
        shape, rate = process.zeal_posterior(changes, found, intensity)
        zeal = (rng.gamma(shape) / rate)[changes.stretch_document[stretch]]
        expected = (intensity[stretch].sum(-1) * zeal)[:, 1:].sum(1)
        yield -np.expm1(-expected / changes.sizes[stretch] - 1e-12)


def posterior_groups(
    posterior: Posterior,
    text: Text,
    *,
    causes: Causes,
    leading_words: dict[int, int],
    labels: dict[str, Sequence[str]],
    num_draws: int,
    max_tokens: int | None,
    sites: Sequence[str],
) -> Groups:
    """ArviZ's groups.

    Args:
        leading_words: Words whose probability to report, each with its topic.
        labels: Names along the axes, such as "topic", "word" and "document".
        sites: Those to give in full. Others with a topic axis keep only the topics of the subjects.
    """
    model, changes, rng = posterior.model, text.changes, np.random.default_rng(0)
    assert changes is not None
    dims = site_dims(model, text)
    if unknown := set(sites) - set(dims):
        raise InputError(
            f"The model has no free latent {', '.join(sorted(unknown))}; it has {', '.join(dims)}."
        )
    num_draws = num_draws if posterior.diverging is None else posterior.diverging.shape[1]
    rows = np.arange(len(text.words))
    if max_tokens is not None and text.lengths.sum() > max_tokens:
        rows = np.sort(rng.choice(rows, max(1, int(max_tokens / text.lengths.mean())), replace=False))
    part, word_ids = text.take(rows), np.array(list(leading_words), int)
    needed = None if "beta" in sites else word_ids if model.has_events else np.union1d(part.words, word_ids)
    kept = [site for site in dims if site in sites or site not in LARGE_SITES]
    # A user's part may index NumPy arrays with the text, which must then stay concrete.
    observe = (
        partial(jax.jit(_flags_alone), model, part)
        if model.is_conjugate
        else jax.jit(partial(_flags_alone, model, part))
    )
    columns: dict[str, list[np.ndarray]] = defaultdict(list)
    pointwise = []
    for values in posterior.sample(NUM_CHAINS * num_draws, needed):
        for site in kept:
            columns[site].append(np.asarray(values[site]))
        if "beta" in dims and not {"beta", "lambda"} & {*sites} and len(word_ids):
            columns["word_probability"].append(
                np.asarray(values["beta"])[list(leading_words.values()), word_ids]
            )
        if "reason_rate" in dims and "rate" not in dims and causes.subjects:
            columns["rate"].append(np.asarray(values["reason_rate"])[: changes.num_subjects, 1:].sum(1))
        if not model.has_events:
            drawn = observe(values, rng.random((2, *part.words.shape), np.float32))
            pointwise.append([np.asarray(array)[part.present] for array in drawn])
    name, seen = "modified", part.modified[part.present].astype(np.int8)
    if model.modifications is None:
        name, seen = "lemma", part.words[part.present]
    elif model.has_events:
        tokens = np.flatnonzero(np.repeat(np.isin(np.arange(len(text.words)), rows), text.lengths))
        seen = _begun(changes)[tokens].astype(np.int8)
        for chance in _chances_to_begin(posterior, changes, tokens, NUM_CHAINS * num_draws):
            likelihood = np.where(seen, chance, 1 - chance) + TINY
            pointwise.append([np.log(likelihood).astype(np.float32), rng.random(len(seen)) < chance])

    def stack(axes: Sequence[str], arrays: Any) -> tuple[tuple[str, ...], np.ndarray]:
        array = np.asarray(arrays)
        return ("chain", "draw", *axes), array.reshape(NUM_CHAINS, num_draws, *array.shape[1:])

    variables: dict[str, Any] = {}
    for site, arrays in columns.items():
        axes, array = (
            list(({"word_probability": ["word"], "rate": ["reason"]} | dims)[site]),
            np.array(arrays),
        )
        if "topic" in axes and site not in sites and causes.subjects:
            array = array.take(changes.loadings.argmax(0), axes.index("topic") + 1)
            axes[axes.index("topic")] = "reason"
        variables[site] = stack(axes, array)
    labels = labels | {"reason": causes.subjects}
    if "word_probability" in variables:
        labels["word"] = [labels["word"][word] for word in word_ids]
    used = {axis for axes, _ in variables.values() for axis in axes}
    variables |= {axis: ((axis,), list(names)) for axis, names in labels.items() if axis in used}

    token = {"token": (("token",), part.tokens[part.present])}
    log_likelihood, predicted = zip(*pointwise, strict=True)
    groups = {
        "posterior": variables,
        "log_likelihood": token | {name: stack(["token"], log_likelihood)},
        "posterior_predictive": token | {name: stack(["token"], np.array(predicted, seen.dtype))},
        "observed_data": token | {name: (("token",), seen)},
    }
    if posterior.diverging is not None:
        groups["sample_stats"] = {"diverging": (("chain", "draw"), np.asarray(posterior.diverging))}
    return groups
