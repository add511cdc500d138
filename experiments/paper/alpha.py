"""Semstem with 1 - alpha fixed across [0.8, 1) against alpha estimated: alpha.md."""

from functools import partial

from common import publish, read_traditions, sweep_options, sweep_parser
from numpyro.distributions import Beta

from variorum import Collation, Stemma
from variorum.evaluation import format_means, infer, markdown, run_sweep, summarize
from variorum.models.copying.uniform import Uniform

ALPHAS = (0.2, 0.15, 0.1, 0.05, 0.02, 0.01, 0.001)


def semstem(collation: Collation, seed: int, alpha: float | None) -> Stemma:
    """None estimates alpha along with the tree, under a flat prior."""
    return infer(collation, seed, method="semstem", model=Uniform(Beta(1, 1) if alpha is None else alpha))


def main() -> None:
    parser = sweep_parser(__doc__)
    parser.add_argument("--repetitions", type=int, default=20)
    arguments = parser.parse_args()
    methods = {f"{1 - alpha:g}": partial(semstem, alpha=alpha) for alpha in ALPHAS}
    methods["estimated"] = partial(semstem, alpha=None)
    results = run_sweep(
        read_traditions(arguments.data),
        methods,
        nodes_missing=(0.0, 0.3),
        text_missing=(0.0, 0.3),
        repetitions=arguments.repetitions,
        **sweep_options(arguments, "alpha"),
    )
    publish(arguments.out / "alpha.md", markdown(format_means(summarize(results)).reset_index()))


if __name__ == "__main__":
    main()
