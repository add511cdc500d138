"""NumPyro's SVI and NUTS, for any reason model. Both start from the fast engine's fit."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import optax
from jaxtyping import Array
from numpyro.distributions import constraints
from numpyro.infer import MCMC, NUTS, SVI, Trace_ELBO, init_to_median
from numpyro.infer.autoguide import AutoNormal
from numpyro.infer.reparam import Reparam
from numpyro.infer.util import constrain_fn

from variorum.errors import InputError
from variorum.models.reasons.model import PROCESS_DIMS, ReasonModel
from variorum.models.reasons.parts import BINARY_SITES, Latents
from variorum.models.reasons.text import Text

type Sites = dict[str, Any]
type Sampler = Callable[[int], Iterator[Sites]]

LOG_WEIGHTS = "_log_weights"
LEARNING_RATE = 0.05


class LogWeights(Reparam):
    """A Dirichlet draw as the softmax of independent log-gamma variables.

    NumPyro's stick-breaking over thousands of words underflows in float32; this does not.
    """

    def __call__(self, name: str, fn: dist.Distribution, obs: Any) -> tuple[None, Array]:
        if obs is not None:
            return None, obs
        concentration = jnp.broadcast_to(self._unwrap(fn)[0].concentration, fn.shape())
        flat = dist.ImproperUniform(constraints.real, fn.batch_shape, fn.event_shape)
        weights = numpyro.sample(name + LOG_WEIGHTS, flat)
        density = concentration * weights - jnp.exp(weights)
        numpyro.factor(f"{name}_prior", density.sum(range(-fn.event_dim, 0)))
        return None, jax.nn.softmax(weights)


def _stable(model: ReasonModel) -> Callable[..., Any]:
    def choose(site: dict[str, Any]) -> Reparam | None:
        family = site["fn"]
        while hasattr(family, "base_dist"):
            family = family.base_dist
        return LogWeights() if isinstance(family, dist.Dirichlet) else None

    return numpyro.handlers.reparam(model, config=choose)


def _start(start: Latents, site: dict[str, Any]) -> Any:
    """Begin at the fast engine's means; a site that it lacks begins near its prior's median."""
    if site["type"] != "sample" or site["is_observed"]:
        return None
    name, shape = site["name"].removesuffix(LOG_WEIGHTS), site["fn"].shape()
    known = start.get(name, np.ones(0))
    if name != site["name"]:
        return jnp.log(known) if known.shape == shape else jnp.zeros(shape)
    if name in BINARY_SITES and known.shape == (*shape, 2):
        return jnp.asarray(known[..., 1] / known.sum(-1))
    return jnp.asarray(known) if name in PROCESS_DIMS and known.shape == shape else init_to_median(site)


def _as_sites(values: Sites) -> Sites:
    """The model's own sites, from those that the samplers see."""
    return {
        name.removesuffix(LOG_WEIGHTS): jax.nn.softmax(value) if name.endswith(LOG_WEIGHTS) else value
        for name, value in values.items()
    }


def _check_finite(objective: np.ndarray) -> None:
    if not np.isfinite(objective).all():
        raise InputError(
            "The fit is not finite. Check that the model's parts give probabilities from 0 to 1."
        )


def run_svi(model: ReasonModel, text: Text, start: Latents, *, seed: int, num_steps: int) -> Sampler:
    """Fit a mean-field normal guide with Adam."""
    stable = _stable(model)

    # NumPyro's set-up compiles hundreds of operations one by one unless it is traced too.
    @jax.jit
    def fit(key: Array) -> tuple[Sites, Array]:
        guide = AutoNormal(stable, init_loc_fn=partial(_start, start), init_scale=0.05)
        optimiser = optax.adam(optax.cosine_decay_schedule(LEARNING_RATE, num_steps, alpha=0.02))
        result = SVI(stable, guide, optimiser, Trace_ELBO()).run(key, num_steps, text, progress_bar=False)
        return result.params, result.losses[-1]

    params, loss = jax.device_get(fit(jax.random.key(seed)))
    _check_finite(loss)
    names = [name.removesuffix("_auto_loc") for name in params if name.endswith("_auto_loc")]
    constrain = jax.jit(lambda values: _as_sites(constrain_fn(stable, (text,), {}, values)))

    def draws(count: int) -> Iterator[Sites]:
        rng = np.random.default_rng(seed)
        for _ in range(count):
            yield constrain(
                {name: rng.normal(params[f"{name}_auto_loc"], params[f"{name}_auto_scale"]) for name in names}
            )

    return draws


def run_nuts(
    model: ReasonModel, text: Text, start: Latents, *, seed: int, num_chains: int, num_draws: int
) -> tuple[Sampler, np.ndarray]:
    """The draws, chain after chain, and whether each diverged."""

    @jax.jit
    def run_chain(key: Array) -> tuple[Sites, Sites]:
        kernel = NUTS(_stable(model), init_strategy=partial(_start, start))
        mcmc = MCMC(kernel, num_warmup=num_draws, num_samples=num_draws, progress_bar=False)
        mcmc.run(key, text, extra_fields=("potential_energy",))
        samples = mcmc.get_samples()
        return _as_sites({name: samples[name] for name in mcmc.last_state.z}), mcmc.get_extra_fields()

    chains = [run_chain(key) for key in jax.random.split(jax.random.key(seed), num_chains)]
    samples, stats = jax.tree.map(lambda *arrays: np.concatenate(arrays), *chains)
    _check_finite(stats["potential_energy"])

    def draws(count: int) -> Iterator[Sites]:
        for index in np.linspace(0, num_chains * num_draws - 1, count).round().astype(int):
            yield {name: value[index] for name, value in samples.items()}

    return draws, stats["diverging"].reshape(num_chains, num_draws)
