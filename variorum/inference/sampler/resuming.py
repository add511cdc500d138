"""Chains as a fit keeps them, and back, so that a saved fit can be sampled further."""

import json
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from variorum.errors import InputError
from variorum.inference.sampler.samples import Samples
from variorum.inference.sampler.state import Draw, Problem, State
from variorum.inference.summaries.record import StemmaRecord
from variorum.models.copying.parameters import priors, unconstrain
from variorum.models.trees.binary import from_parents
from variorum.texts.collation import Collation

_MUST_AGREE = ("model", "coding", "constraints", "odds", "power", "chains", "contamination")


def trace_name(parameter: str) -> str:
    """The model's own alpha is that of an edge of rate 1; the one reported is the mean over the edges."""
    return "base_alpha" if parameter == "alpha" else parameter


def check_resumable(
    fit: StemmaRecord, collation: Collation, problem: Problem, settings: Mapping[str, Any]
) -> None:
    if fit.chains is None:
        raise InputError(
            "This fit holds no chains. Only a posterior of format version 2 or later can be resumed."
        )
    if fit.collation.witnesses != collation.witnesses or not np.array_equal(
        fit.collation.states, collation.states
    ):
        raise InputError("This fit is of another collation. Pass fit.collation.")
    for name in _MUST_AGREE:
        if json.dumps(before := fit.settings[name]) != json.dumps(settings[name]):
            raise InputError(
                f"This fit was made with {name} {before}, not {settings[name]}. Give the same again."
            )
    estimated = {trace_name(name) for name in priors(problem.model)}
    if estimated != set(fit.trace) - {"alpha", "num_lost", "total_log_likelihood"}:
        raise InputError("This fit estimated other parameters. Give the same model again.")


def resumed(fit: StemmaRecord, problem: Problem) -> tuple[Samples, list[State]]:
    """The fit's draws, and each chain at its last."""
    assert fit.chains is not None
    count, (parents, rates, steps, _) = fit.collation.num_witnesses, fit.chains
    values = {name: fit.trace[trace_name(name)] for name in priors(problem.model)}
    likelihoods = fit.trace["total_log_likelihood"]
    unknown = np.full_like(likelihoods, np.nan)
    draws = Draw(parents, rates, values, fit.trace.get("alpha", unknown), likelihoods, unknown, unknown)  # type: ignore[arg-type]
    chains = [jax.tree.map(lambda x, row=row: x[row], draws) for row in range(len(parents))]
    states = [
        State(
            from_parents(own.parents[-1], own.rates[-1], count),
            jax.device_get(unconstrain(problem.model, {name: x[-1] for name, x in own.values.items()})),
            table,
            np.zeros(len(table), table.dtype),  # type: ignore[arg-type]
        )
        for own, table in zip(chains, steps, strict=True)
    ]
    return Samples.side_by_side([Samples.of_chain(own, count, problem) for own in chains]), states
