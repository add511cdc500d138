"""Accuracy and time against witnesses, length of text and alpha, on simulations: scaling.md and .svg.

One setting moves at a time. Each repetition is a new tradition, the same for every method.
"""

from functools import partial

from common import add_methods, publish, sweep_options, sweep_parser
from matplotlib.figure import Figure

from variorum.evaluation import format_means, markdown, run_sweep, summarize
from variorum.simulation.traditions import simulate_tradition

BASE = partial(simulate_tradition, num_witnesses=20, num_words=1000, alpha=0.02, lost=0.3, hot_spots=1.0)
STUDIES: dict[str, tuple[float, ...]] = {
    "num_witnesses": (10, 20, 40, 80),
    "num_words": (100, 300, 1000, 3000, 10_000),
    "alpha": (0.002, 0.005, 0.02, 0.05, 0.1, 0.2),
}


def main() -> None:
    parser = sweep_parser(__doc__, real_data=False)
    add_methods(parser, "posterior=10 semstem=10 rhm=10 nj=10")
    arguments = parser.parse_args()
    repetitions = dict(arguments.methods)
    datasets = {
        f"{setting}={value}": partial(BASE, **{setting: value})  # type: ignore[arg-type]
        for setting, values in STUDIES.items()
        for value in values
    }
    results = run_sweep(
        datasets, list(repetitions), repetitions=repetitions, **sweep_options(arguments, "scaling")
    )
    summary = summarize(results)

    figure = Figure(figsize=(13, 7), layout="constrained")
    for column, (setting, values) in zip(figure.subplots(2, 3, sharey="row").T, STUDIES.items(), strict=True):
        for axes, measure in zip(column, ("mean", "cpu_seconds"), strict=True):
            table = summary.pivot(index="dataset", columns="method", values=measure)
            rows = table.loc[[f"{setting}={value}" for value in values], list(repetitions)]
            axes.plot(values, rows, marker="o", label=list(rows))
            axes.set(xscale="log", xlabel=setting)
        column[0].set(ylabel="average sign similarity (%)")
        column[1].set(ylabel="median CPU seconds", yscale="log")
    figure.axes[0].legend()
    figure.savefig(arguments.out / "scaling.svg")

    table = format_means(summary).droplevel(["nodes_missing", "text_missing"])
    times = summary.pivot(index="dataset", columns="method", values="cpu_seconds").reindex_like(table)
    publish(arguments.out / "scaling.md", markdown((table + times.map(" ({:.2g} s)".format)).reset_index()))


if __name__ == "__main__":
    main()
