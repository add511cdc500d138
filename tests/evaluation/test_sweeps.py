import sqlite3
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import wilcoxon

from variorum.errors import InputError
from variorum.evaluation import box_plots, format_means, markdown, run_sweep, summarize
from variorum.simulation.traditions import simulate_tradition
from variorum.texts.stemma import Stemma

DATA = {"small": simulate_tradition(num_witnesses=8, num_words=40)}
sweep = partial(run_sweep, nodes_missing=[0, 0.25], text_missing=[0.3], repetitions=3, jobs=1)


def star(collation, seed, centre=0):
    hub = collation.witnesses[(seed + centre) % collation.num_witnesses]
    return Stemma.from_edges((hub, siglum) for siglum in collation.witnesses if siglum != hub)


def test_methods_see_the_same_replicates_and_repetitions_differ():
    seen = {"one": [], "two": []}

    def spy(log):
        return lambda collation, seed: log.append(collation.states.tobytes()) or star(collation, seed)

    sweep(DATA, {name: spy(log) for name, log in seen.items()}, repetitions={"one": 3, "two": 2})
    assert seen["one"][:4] == seen["two"]
    assert len(set(seen["one"])) == 6


def test_a_stored_sweep_grows_without_running_a_cell_twice(tmp_path):
    calls = []

    def counted(collation, seed):
        calls.append(seed)
        return star(collation, seed)

    sweep(DATA, {"star": counted}, repetitions=2, text_missing=[0.1 * 3], store=tmp_path / "cells")
    grown = sweep(DATA, {"star": counted}, store=tmp_path / "cells")
    assert len(calls) == len(set(calls)) == 6
    assert grown["score"].tolist() == sweep(DATA, {"star": star})["score"].tolist()


def test_a_store_never_answers_for_other_data_seeds_or_methods(tmp_path):
    stored = partial(sweep, store=tmp_path / "cells")
    first = stored(DATA, {"star": partial(star, centre=0)})
    with pytest.raises(InputError, match="data set 'small'"):
        stored({"small": simulate_tradition(num_words=40)}, {"star": partial(star, centre=0)})
    with pytest.raises(InputError, match="seed"):
        stored(DATA, {"star": partial(star, centre=0)}, seed=1, redo=["star"])
    moved = {"star": partial(star, centre=1)}
    assert stored(DATA, moved)["score"].tolist() == sweep(DATA, moved)["score"].tolist()
    assert stored(DATA, moved)["score"].tolist() != first["score"].tolist()
    pd.testing.assert_frame_equal(stored(DATA, {"star": partial(star, centre=0)}), first)
    redone = stored(DATA, {"star": partial(star, centre=0)}, redo=["star"])
    assert not set(redone["seconds"]) & set(first["seconds"])


def test_other_files_are_not_taken_for_a_store(tmp_path):
    (tmp_path / "notes").write_text("my notes")
    database = sqlite3.connect(tmp_path / "letters")
    database.execute("CREATE TABLE letters (text)")
    database.close()
    for path in tmp_path.iterdir():
        before = path.read_bytes()
        with pytest.raises(InputError, match="store of a sweep"):
            sweep(DATA, {"star": star}, store=path)
        assert path.read_bytes() == before


def test_failures_are_recorded_shown_and_retried_on_request(tmp_path):
    (broken := tmp_path / "broken").touch()

    def fragile(collation, seed):
        if broken.exists() and collation.num_witnesses < 8:
            raise RuntimeError("too few")
        return star(collation, seed)

    def choosy(collation, seed):
        return Stemma.from_edges(star(collation, seed).named_edges[1:])

    run = partial(sweep, DATA, {"fragile": fragile, "choosy": choosy}, store=tmp_path / "cells")
    results = run()
    assert (results["error"] == "RuntimeError: too few").sum() == 3
    assert results["error"].str.contains("leaves out").sum() == 6
    assert markdown(format_means(summarize(results))).count("- (3 of 3 failed)") == 3
    legend = box_plots(results).axes[1].get_legend()
    assert [label.get_text() for label in legend.get_texts()] == ["fragile (3 failed)", "choosy (3 failed)"]
    broken.unlink()
    assert (run()["status"] == "failed").sum() == 9
    assert (run(retry_failed=True)["status"] == "failed").sum() == 6


def test_a_function_gives_a_new_tradition_for_each_repetition():
    fresh = {"fresh": partial(simulate_tradition, num_words=10)}
    fixed_tree = {"star": lambda collation, seed: star(collation, 0)}
    assert run_sweep(fresh, fixed_tree, repetitions=4, jobs=1)["score"].nunique() == 4


def test_the_best_method_is_tested_against_its_closest_rival_on_shared_replicates():
    rng = np.random.default_rng(0)
    base = rng.normal(70, 5, 30)
    scores = {"far": base - 20, "best": base + 1, "near": base[:20] + rng.normal(0, 1, 20) - 0.5}
    condition = {"dataset": "d", "nodes_missing": 0.1, "text_missing": 0.2, "cpu_seconds": 1.0}
    results = pd.DataFrame(
        condition | {"method": method, "repetition": repetition, "score": score}
        for method, values in scores.items()
        for repetition, score in enumerate(values)
    )
    summary = summarize(results)
    assert summary["best"].tolist() == [False, True, False]
    assert summary["p_value"][1] == pytest.approx(wilcoxon(scores["best"][:20], scores["near"]).pvalue)
    assert format_means(summary)["best"].item() == rf"**{scores['best'].mean():.1f}**\*\*\*"
