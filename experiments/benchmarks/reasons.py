"""The stochastic engine beside tomotopy, to equal held-out perplexity on a generated corpus.

python experiments/benchmarks/reasons.py            2M tokens, 20 topics, 20,000 word types
python experiments/benchmarks/reasons.py --large    20M tokens, 50 topics, 100,000 word types
python experiments/benchmarks/reasons.py --whole    all of infer_reasons, without tomotopy

Each method runs in a fresh process on every core. Times include set-up and compiling, not imports.
"""

import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import cyclopts
import numpy as np
import pandas as pd
from scipy import sparse

THETA, BETA = 0.1, 0.02
NUM_HELD_OUT = 1_000
# tomotopy has converged when ten more sweeps gain less than this share of its perplexity.
PLATEAU = 0.003
SLACK = 1.01
TOKENS_SEEN = (1e6, 2e6, 4e6, 8e6, 16e6)


class Problem(NamedTuple):
    words: np.ndarray
    documents: np.ndarray
    modified: np.ndarray
    held_out: tuple[np.ndarray, np.ndarray]
    num_topics: int
    num_words: int


def generate(num_tokens: int, num_topics: int, num_words: int, seed: int) -> Problem:
    """LDA with Zipfian words, documents of 100 to 300 tokens, and a rate of flags for each topic."""
    rng = np.random.default_rng(seed)
    beta = rng.gamma(0.1, size=(num_topics, num_words)) / (np.arange(num_words) + 20)
    sizes = rng.integers(100, 301, num_tokens // 200 + NUM_HELD_OUT)
    counts = rng.multinomial(sizes, rng.dirichlet(np.full(num_topics, THETA), len(sizes)))
    documents = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    topics = np.repeat(np.tile(np.arange(num_topics, dtype=np.int8), len(sizes)), counts.ravel())
    topics = topics[np.argsort(documents + rng.random(len(documents)))]
    words = np.empty(len(topics), np.int32)
    for topic, weights in enumerate(beta):
        words[topics == topic] = rng.choice(num_words, counts[:, topic].sum(), p=weights / weights.sum())
    modified = rng.random(len(words)) < rng.beta(1, 20, num_topics)[topics]
    cut = sizes[:NUM_HELD_OUT].sum()
    held_out = words[:cut], documents[:cut]
    return Problem(
        words[cut:], documents[cut:] - NUM_HELD_OUT, modified[cut:], held_out, num_topics, num_words
    )


def perplexity(beta: np.ndarray, problem: Problem) -> float:
    """Half of each held-out document gives its theta, and the other half is scored."""
    words, documents = problem.held_out
    evidence, seen = beta.T[words[::2]], documents[::2]
    total = sparse.csr_array((np.ones(len(seen), np.float32), (seen, np.arange(len(seen)))))
    theta = np.ones((NUM_HELD_OUT, len(beta)), np.float32)
    for _ in range(20):
        joint = evidence * theta[seen]
        theta = total @ (joint / joint.sum(1, keepdims=True)) + THETA
    theta /= theta.sum(1, keepdims=True)
    return float(np.exp(-np.log((theta[documents[1::2]] * beta.T[words[1::2]]).sum(1)).mean()))


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def record(spent: np.ndarray, counts: np.ndarray, problem: Problem) -> dict[str, float]:
    sizes = counts.sum(1)
    return record_topics(spent, (counts + BETA) / (sizes[:, None] + BETA * problem.num_words), sizes, problem)


def record_topics(
    spent: np.ndarray, beta: np.ndarray, sizes: np.ndarray, problem: Problem
) -> dict[str, float]:
    assert np.isfinite(beta).all()
    return {
        "wall s": spent[0],
        "CPU s": spent[1],
        "perplexity": round(perplexity(beta, problem)),
        "peak GB": int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1e6,
        "smallest topic %": 100 * sizes.min() / sizes.sum(),
    }


def run_variorum(problem: Problem, name: str, num_epochs: float | None) -> dict[str, float]:
    """One restart of the topics, as `infer_reasons` fits it."""
    import jax
    from threadpoolctl import threadpool_limits

    from variorum.inference.reasons import engines
    from variorum.models.reasons import ReasonModel, Text

    model = {
        "LDA": ReasonModel.lda(),
        "the paper's model": ReasonModel.paper(5),
        "default model": ReasonModel(),
    }[name]
    jax.config.update("jax_enable_compilation_cache", False)
    began = clocks()
    text = Text.from_tokens(*problem[:3], num_topics=problem.num_topics, num_words=problem.num_words)
    engine = engines.choose_engine(model, text)
    assert engine == "stochastic"
    with threadpool_limits(1):
        (run,), _ = engines.fit_topics(model, text, engine, num_restarts=1, num_steps=num_epochs, seed=0)
    return record(clocks() - began, run.counts["beta"].T, problem)


def run_tomotopy(problem: Problem) -> list[dict[str, float]]:
    """A record after every five sweeps, until they gain little."""
    import tomotopy

    names = np.arange(problem.num_words).astype(str).astype(object)
    documents = [
        names[words].tolist()
        for words in np.split(problem.words, np.flatnonzero(np.diff(problem.documents)) + 1)
    ]
    began = clocks()
    model = tomotopy.LDAModel(k=problem.num_topics, alpha=THETA, eta=BETA, seed=0)
    model.optim_interval = 0
    for document in documents:
        model.add_doc(document)
    spent, records = clocks() - began, []
    while len(records) < 3 or records[-1]["perplexity"] < (1 - PLATEAU) * records[-3]["perplexity"]:
        began = clocks()
        model.train(5, workers=len(os.sched_getaffinity(0)))
        spent = spent + clocks() - began
        sizes = model.get_count_by_topics()
        beta = np.repeat((BETA / sizes)[:, None], problem.num_words, axis=1).astype(np.float32)
        beta[:, list(map(int, model.used_vocabs))] = [model.get_topic_word_dist(k) for k in range(model.k)]
        records.append(record_topics(spent, beta, sizes, problem))
    return records


def run_whole(problem: Problem) -> dict[str, float]:
    """With the restarts, each modification's reason and the suggestions."""
    import variorum
    from variorum.texts.corpus import Corpus

    corpus = Corpus.from_arrays(*problem[:3])
    began = clocks()
    fit = variorum.infer_reasons(corpus, {"a": ["w50"], "b": ["w70"]}, num_topics=problem.num_topics)
    spent = clocks() - began
    assert np.isfinite(fit.probabilities).all() and np.isfinite(fit.token_chances).all()
    counts = np.zeros((problem.num_topics, problem.num_words), np.float32)
    counts[:, [int(word[1:]) for word in fit.learnt.words]] = fit.learnt.runs[0].counts["beta"].T
    return record(spent, counts, problem)


def main(*, large: bool = False, whole: bool = False, seed: int = 1) -> None:
    problem = generate(*((20_000_000, 50, 100_000) if large else (2_000_000, 20, 20_000)), seed)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        if whole:
            print(pd.Series(pool.submit(run_whole, problem).result()).round(2).to_string())
            return
        records = pool.submit(run_tomotopy, problem).result()
        target = SLACK * records[-1]["perplexity"]
        rows = {"tomotopy": next(found for found in records if found["perplexity"] <= target)}
        for name in ("LDA", "the paper's model", "default model"):
            for tokens in TOKENS_SEEN:
                rows[name] = pool.submit(run_variorum, problem, name, tokens / len(problem.words)).result()
                if rows[name]["perplexity"] <= target:
                    break
        rows["tomotopy, converged"] = records[-1]
        for name in ("LDA", "default model"):
            rows[f"{name}, default passes"] = pool.submit(run_variorum, problem, name, None).result()
    table = pd.DataFrame(rows).T
    for clock in ("wall", "CPU"):
        seconds = table[f"{clock} s"]
        table[f"{clock} speed-up"] = (seconds.tomotopy / seconds).where(table.perplexity <= target)[1:4]
    print(f"Each is stopped once its perplexity is {target:.0f} or less: within 1% of tomotopy's last.")
    print(table.round(2).to_string(na_rep=""))


if __name__ == "__main__":
    cyclopts.run(main)
