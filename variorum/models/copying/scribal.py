"""The copy model that the posterior uses unless it is given another."""

from variorum.models.copying.interface import CopyModel
from variorum.models.copying.rates import EdgeRates, RateClasses
from variorum.models.copying.uniform import Uniform


def scribal_model(alpha: float | None = None) -> CopyModel:
    """A rate for each copyist, hot spots, and slips that two copyists can make alike. None fits alpha."""
    from variorum.runtime.mended_numpyro import distributions as dist

    words = Uniform(dist.Beta(1.0, 10.0) if alpha is None else alpha, pool=dist.Pareto(2.0, 0.5))
    return EdgeRates(
        RateClasses(words, hot_share=dist.Beta(1.0, 10.0), heat=dist.Pareto(2.0, 0.5)), shape=3.0
    )
