"""A user's copy model is opened, checked and given its direction before it is used."""

import jax.numpy as jnp
import numpy as np
import numpyro
import pytest
from copy_models import Shortening
from numpyro.distributions import Beta, Dirichlet, LogNormal, Normal

import variorum
from variorum.models import CopyModel, EdgeRates, RateClasses, Redraw, Uniform, Wrapper
from variorum.models.copying.parameters import at_median
from variorum.models.likelihood.validation import ready

pytestmark = pytest.mark.usefixtures("quick_compiling")

MADE = variorum.simulate_tradition(num_witnesses=5, num_words=400, alpha=0.04, seed=1)


def log_likelihood(model):
    return float(variorum.log_likelihood(MADE.collation, MADE.stemma, model, coding="verbatim"))


def having(base=CopyModel, **methods):
    usual = {"transition": lambda self, site: 0.05} if base is CopyModel else {}
    return type("Mine", (base,), usual | methods)


@pytest.mark.parametrize(
    "transition",
    [
        lambda self, site: 0.05,
        lambda self, site: jnp.full((len(site.seen),) * 2, 0.05 / jnp.maximum(site.num_readings - 1, 1)),
    ],
    ids=["for each pair", "shared out"],
)
def test_a_matrix_is_opened_as_the_uniform_model_is(transition):
    own = log_likelihood(having(transition=transition)())
    assert own == pytest.approx(log_likelihood(Uniform(0.05, pool=10.0)), rel=2e-3)


def test_a_target_may_be_one_row_without_an_axis_for_it():
    flat, row = (
        having(transition=lambda self, site, x=index: Redraw(0.05, (site.seen / site.seen.sum())[x]))()
        for index in (..., None)
    )
    assert log_likelihood(flat) == log_likelihood(row)


def test_a_users_alpha_is_estimated_from_all_the_text():
    fit = variorum.fit_parameters(MADE.collation, MADE.stemma, Shortening(Beta(1.0, 10.0), 1.0))
    assert fit.parameters["alpha"] == pytest.approx(0.04, rel=0.3)
    assert variorum.log_likelihood(MADE.collation, fit.stemma, fit.model) == pytest.approx(fit.log_likelihood)


@pytest.mark.parametrize(
    ("methods", "fix"),
    [
        ({"transition": lambda self, site: Redraw(0.05, 1.0 * site.seen)}, "divide by its sum"),
        ({"transition": lambda self, site: -0.05}, "negative"),
        ({"transition": lambda self, site: jnp.nan}, "NaN"),
        ({"transition": lambda self, site: jnp.ones((2, 2))}, r"len\(site.seen\)"),
        ({"transition": lambda self, site: numpyro.sample("a", Beta(1, 1))}, "Make it a field"),
        ({"root": lambda self, site: 1.0 * site.seen}, "root must be probabilities"),
        ({"class_weights": lambda self: jnp.ones(2)}, "class_weights"),
        ({"features": lambda self, text, collation: {"x": np.ones(40)}}, "feature x"),
        ({"edge_rate": lambda self, site, edge: -1.0}, "edge_rate"),
        ({"edge_rate": lambda *_: 1.0, "covariates": lambda *_: {"date": [1]}}, "each of the 5 witnesses"),
    ],
)
def test_a_fault_is_named_with_its_fix_before_any_fit(methods, fix):
    with pytest.raises(variorum.InputError, match=fix):
        variorum.infer_stemma(MADE.collation, "semstem", model=having(**methods)())


class Tilted(Wrapper):
    """Symmetric only at its prior's mean."""

    tilt: float = Normal(0.0, 1.0)

    def features(self, text, collation):
        return Shortening().features(text, collation)

    def transition(self, site):
        length = site.features["length"]
        return super().transition(site).matrix() * jnp.exp(self.tilt * (length > length[:, None]))


class Scaled(Wrapper):
    rate: float = LogNormal(0.0, 1.0)

    def transition(self, site):
        return super().transition(site).scaled(self.rate)


def test_a_wrapper_inherits_symmetry_only_if_it_keeps_it():
    sites, base = variorum.code(MADE.collation), Uniform(0.05, pool=4.0)
    assert ready(Scaled(base), sites).symmetric and not ready(Tilted(base), sites).symmetric


def test_a_parameter_named_rate_stands_beside_the_edges_rates():
    model, options = Scaled(EdgeRates(Uniform(0.05, 5.0))), {"engine": "svi", "num_draws": 5, "checks": False}
    posterior = variorum.sample_parameters(MADE.collation, MADE.stemma, model, **options).posterior
    assert (posterior["rate"].dims, posterior["edge_rate"].dims[-1]) == (("chain", "draw"), "edge")


def test_rate_classes_hand_the_root_its_own_class():
    def root(self, site):
        weights = site.seen * jnp.where(jnp.arange(len(site.seen)) == site.rate_class, 9.0, 1.0)
        return weights / weights.sum()

    own = having(root=root, class_weights=lambda self: jnp.array([0.9, 0.1]))()
    assert log_likelihood(RateClasses(own, heat=1.0)) == pytest.approx(log_likelihood(own))


def test_a_simplex_stays_one_in_the_estimate():
    draws = np.random.default_rng(0).dirichlet(np.ones(4), (2, 50))
    assert at_median(Tilted(Uniform(), Dirichlet(jnp.ones(4))), {"tilt": draws}).tilt.sum() == pytest.approx(
        1
    )
