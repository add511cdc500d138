"""Figure 3 of Lassner (2017): z, r, theta and gamma inferred on generated corpora, the rest held.

python experiments/reasons/toy.py --out FOLDER
"""

from dataclasses import replace
from pathlib import Path

import cyclopts
import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from variorum.inference.reasons import variational
from variorum.models.reasons import ReasonModel, ReasonRates, Text

SIZES = range(10_000, 90_001, 20_000)
NUM_DOCUMENTS, NUM_TOPICS, NUM_REASONS, NUM_WORDS = 40, 5, 3, 200
CONCENTRATION = 0.3
NUM_STEPS = 60


def distances(size: int, rng: np.random.Generator) -> dict[str, float]:
    """The mean absolute distance between each latent's true value and its posterior mean."""
    documents = np.arange(size) * NUM_DOCUMENTS // size
    blank = Text.from_tokens(documents * 0, documents, num_topics=NUM_TOPICS, num_words=NUM_WORDS)
    shapes = {
        "theta": (NUM_TOPICS, NUM_DOCUMENTS),
        "gamma": (NUM_REASONS, NUM_TOPICS),
        "beta": (NUM_WORDS, NUM_TOPICS),
    }
    truth = {
        site: rng.dirichlet(np.full(width, CONCENTRATION), count) for site, (width, count) in shapes.items()
    }
    tendency = rng.beta(CONCENTRATION, CONCENTRATION, (NUM_WORDS, NUM_REASONS))
    rates = ReasonRates(NUM_REASONS, CONCENTRATION)
    model = replace(ReasonModel.paper(NUM_REASONS, theta=CONCENTRATION), modifications=rates)
    model = model.fix({"beta": truth.pop("beta"), "lambda": tendency})
    text, topic = jax.device_get(
        jax.jit(ReasonModel.generate)(model, jax.random.key(rng.integers(2**31)), blank, truth)
    )
    # The generator sums r out, so r is drawn afterwards, given z, the word and the flag.
    chance = tendency[text.words]
    weights = truth["gamma"][topic] * np.where(text.modified[..., None], chance, 1 - chance) + 1e-12
    reason = rng.multinomial(1, weights / weights.sum(-1, keepdims=True))

    state = variational.run_full_batch(model, text, variational.init(model, text, rng), NUM_STEPS, 0.0).state
    means = jax.jit(variational.means)(model, text, state)
    inferred = jax.jit(rates.reason_posterior)(means, text, state.own)
    errors = {
        "z": (np.asarray(state.own) - np.eye(NUM_TOPICS)[topic])[text.present],
        "r": (np.asarray(inferred) - reason)[text.present],
        **{site: np.asarray(means[site]) - value for site, value in truth.items()},
    }
    return {"tokens": size} | {name: np.abs(error).mean() for name, error in errors.items()}


def main(*, out: Path = Path("figures"), repeats: int = 20) -> None:
    # The same seeds at every size give the same latents, so sizes differ only in their data.
    runs = pd.DataFrame(
        [distances(size, np.random.default_rng(seed)) for size in SIZES for seed in range(repeats)]
    )
    means = runs.groupby("tokens").mean()
    print(means.round(4).to_string())
    figure = Figure(figsize=(12, 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, 4), means, strict=True):
        axes.scatter(runs.tokens, runs[name], s=8, color="#999999")
        axes.plot(means.index, means[name], color="#0072b2")
        axes.set(title=name, xlabel="tokens", ylabel="mean absolute distance", xticks=SIZES[::2])
    out.mkdir(parents=True, exist_ok=True)
    figure.savefig(out / "figure_3.png", dpi=120)


if __name__ == "__main__":
    cyclopts.run(main)
