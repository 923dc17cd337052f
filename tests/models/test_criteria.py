"""The evidence against quadrature, and code lengths against a message that is really written."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit, logsumexp

import nbboot
from nbboot.data.prepare import prepare
from nbboot.models.fitter import all_rows
from nbboot.models.network.fitter import TrainingSets
from nbboot.stats.criteria import code_length


def describe(family, x, y):
    return family.bind(prepare(x, y)).describe(0)


def choices(family, x, y):
    found = describe(family, x, y)
    return found.log_evidence.argmax(), (found.model_bits + found.data_bits).argmin()


def line(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = stats.zscore(rng.normal(size=rows))
    return x, 1 + 0.8 * x + rng.normal(size=rows)


def on_a_grid(log_density, *axes):
    """The log of the integral, by the trapezoid rule on axes that reach into the tails."""
    values = log_density(*np.meshgrid(*axes, indexing="ij", sparse=True))
    return logsumexp(values) + sum(np.log(axis[1] - axis[0]) for axis in axes)


def line_evidence(x, y, slope_prior):
    def log_density(intercept, slope, log_sd):
        squares = sum((b - intercept - slope * a) ** 2 for a, b in zip(x, y, strict=True))
        likelihood = -squares / 2 / np.exp(2 * log_sd) - len(y) * (log_sd + np.log(2 * np.pi) / 2)
        return likelihood + slope_prior(slope, np.exp(log_sd))

    return on_a_grid(log_density, *np.linspace([-5, -5, -2], [7, 7, 2], 120).T)


def test_ridge_evidence_matches_quadrature():
    x, y = line(12)
    expected = [
        line_evidence(x, y, lambda b, sd, a=alpha: stats.norm.logpdf(b, 0, sd / np.sqrt(a)))
        for alpha in (10, 0.1)
    ]
    found = describe(nbboot.Ridge([10, 0.1]), x, y).log_evidence
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("family", [nbboot.Linear(), nbboot.Spline(1), nbboot.Ridge(0)], ids=repr)
def test_least_squares_evidence_is_that_of_a_cauchy_slope(family):
    x, y = line(12)
    expected = line_evidence(x, y, lambda slope, sd: stats.cauchy.logpdf(slope, 0, sd))
    assert describe(family, x, y).log_evidence[0] == pytest.approx(expected, abs=1e-5)


def test_the_means_evidence_matches_quadrature():
    x, y = line(12)

    def log_density(mean, log_sd):
        return sum(stats.norm.logpdf(value, mean, np.exp(log_sd)) for value in y)

    expected = on_a_grid(log_density, np.linspace(-9, 11, 300), np.linspace(-2, 3, 100))
    for family in nbboot.Constant(), nbboot.Polynomial(0):
        assert describe(family, x, y).log_evidence[0] == pytest.approx(expected, abs=1e-5)


def test_class_shares_have_the_beta_integral_as_evidence_and_code():
    found = describe(nbboot.Constant(), np.arange(10.0), np.arange(10) < 3)
    expected = integrate.quad(lambda p: p**3 * (1 - p) ** 7, 0, 1)[0]
    assert found.log_evidence[0] == pytest.approx(np.log(expected))
    assert (found.model_bits[0], found.data_bits[0]) == pytest.approx(np.log2([11, 120]))


@pytest.mark.parametrize("alpha", [0.1, 10])
def test_logistic_evidence_is_near_quadrature(alpha):
    x, y = line(80)
    signs = np.where(y > 1, 1, -1)

    def log_density(intercept, slope):
        rows = (np.log(expit(s * (intercept + slope * a))) for a, s in zip(x, signs, strict=True))
        return sum(rows) + stats.norm.logpdf(slope, 0, 1 / np.sqrt(alpha))

    expected = on_a_grid(log_density, np.linspace(-3, 3, 100), np.linspace(-2, 6, 100))
    found = describe(nbboot.Logistic(alpha), x, signs).log_evidence[0]
    assert found == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("classes", [False, True])
def test_network_evidence_is_near_importance_sampling_around_its_optimum(classes):
    rng = np.random.default_rng(0)
    x = stats.zscore(rng.uniform(size=600))
    signal = 2 * np.tanh(2 * x - 1)
    y = rng.uniform(size=600) < expit(signal) if classes else 7 * (signal + rng.normal(size=600))
    fitter = nbboot.Network(1, decay=0.3).fitter(prepare(x, y), (1,))
    sets = TrainingSets(fitter.sample, all_rows(0), fitter.largest, 600)
    centre = sets.train(fitter.largest, slice(None), 0.3).weights[0]
    centre, spread = np.r_[centre, np.log(0.55)][: 5 - classes], 0.01 * np.eye(5 - classes)
    for _ in range(4):  # each round fits the proposal to the last one's weighted draws
        proposal = stats.multivariate_t(centre, spread, df=5, seed=rng)
        draws = proposal.rvs(2_000)
        bias, slope, weight, shift = draws.T[:4, :, None]
        output = shift + weight * np.tanh(bias + slope * x)
        sd = 1 if classes else np.exp(draws[:, 4:])
        if classes:
            rows = np.log(expit(np.where(y, output, -output)))
        else:
            rows = stats.norm.logpdf(stats.zscore(y), output, sd) - np.log(y.std()) * 599 / 600
        prior = stats.norm.logpdf(draws[:, :3], 0, sd / np.sqrt([0.03, 0.3, 0.3]))
        ratio = rows.sum(axis=1) + prior.sum(axis=1) - proposal.logpdf(draws)
        share = np.exp(ratio - logsumexp(ratio))
        centre, spread = share @ draws, np.cov(draws.T, aweights=share)
    expected = logsumexp(ratio) - np.log(len(ratio))
    assert fitter.describe(0).log_evidence[0] == pytest.approx(expected, abs=0.3)


def gamma_word(value):
    digits = f"{2 * value if value > 0 else 1 - 2 * value:b}"
    return "0" * (len(digits) - 1) + digits


def test_integer_lengths_are_those_of_a_prefix_code():
    values = np.arange(-300, 301)
    words = [gamma_word(int(value)) for value in values]
    np.testing.assert_array_equal(code_length.integer_bits(values), [len(w) for w in words])
    words.sort()
    assert not any(b.startswith(a) for a, b in pairwise(words))


def arithmetic_code_length(tables, symbols):
    """Encode the symbols, decode them again, and return the bits that were written."""
    edges = [np.r_[0, np.cumsum(np.floor(table * 2**40).astype(int))] for table in tables]
    assert max(edge[-1] for edge in edges) <= 2**40
    low, width = Fraction(0), Fraction(1)
    for edge, symbol in zip(edges, symbols, strict=True):
        low += width * int(edge[symbol]) / 2**40
        width *= Fraction(int(edge[symbol + 1] - edge[symbol]), 2**40)
    bits = next(b for b in range(10_000) if (int(low * 2**b) + 2) / Fraction(2**b) <= low + width)
    point = Fraction(int(low * 2**bits) + 1, 2**bits)
    for edge, symbol in zip(edges, symbols, strict=True):
        assert np.searchsorted(edge, int(point * 2**40), "right") - 1 == symbol
        point = (point * 2**40 - int(edge[symbol])) / int(edge[symbol + 1] - edge[symbol])
    return bits


def test_a_line_can_really_be_sent_in_the_bits_stated():
    x, y = line(30)
    y = np.rint(40 * y)
    y[1] = y[0] + 1  # the grain is then 1
    messages = []
    for step in code_length.LINEAR_STEPS[:30] * y.std():
        whole = round(np.polyfit(x, y, 1)[0] / step)
        mean = y.mean() + whole * step * x
        for sd in y.std() * 2 ** (-np.arange(8) / 4):
            model = 7 + len(gamma_word(whole))
            messages.append(
                (model - stats.norm.logpdf(y, mean, sd).sum() / np.log(2), model, sd, mean)
            )
    _, model, sd, mean = min(messages, key=lambda message: message[0])
    tables = np.diff(stats.norm.cdf(np.arange(-500.5, 501), mean[:, None], sd))
    found = describe(nbboot.Linear(), x, y)
    assert found.model_bits[0] == model
    written = 8 + arithmetic_code_length(tables, y.astype(int) + 500)
    assert -0.01 < written - found.data_bits[0] < 2


def test_labels_can_really_be_sent_in_the_bits_stated():
    x, y = line(60)
    labels, family = (y > 0.5).astype(int), nbboot.Logistic(1)
    twin = family.estimator(1).fit(x, labels)[-1]
    messages = []
    for step in code_length.WEIGHT_STEPS:
        whole = [round(w / step) for w in (twin.intercept_[0], twin.coef_[0, 0])]
        tables = expit(np.outer(step * (whole[0] + whole[1] * x), [-1, 1]))
        model = 5 + sum(len(gamma_word(w)) for w in whole)
        messages.append(model + arithmetic_code_length(tables, labels))
    found = describe(family, x, labels)
    assert 0 < min(messages) - (found.model_bits + found.data_bits)[0] < 2


def test_the_data_code_obeys_krafts_inequality():
    cell = 0.01
    residuals = cell * np.arange(-200_000, 200_001) + 0.003
    assert (2 ** -code_length.residual_bits(residuals**2, 1, cell)).sum() <= 1


def test_both_find_the_true_degree_on_easy_problems():
    rng, family = np.random.default_rng(0), nbboot.Polynomial(range(9))
    for degree in 0, 1, 3:
        x = rng.uniform(-2, 2, (40, 60))
        found = [choices(family, row, 2 * row**degree + rng.normal(size=60)) for row in x]
        assert (np.mean(np.array(found) == degree, axis=0) >= 0.75).all()


@pytest.mark.parametrize("offset", [0, 1e6])
def test_exact_and_nearly_exact_data_get_the_simplest_true_degree(offset, reference_table):
    x, family = np.linspace(0, 3, 20), nbboot.Polynomial(range(9))
    assert choices(family, x, offset + x - x**3) == (3, 3)
    pontius = reference_table("nist_pontius")
    assert choices(family, pontius.iloc[:, 0], offset + pontius.iloc[:, 1]) == (2, 2)


@pytest.mark.parametrize(
    "family",
    [nbboot.Polynomial(), nbboot.Spline(), nbboot.Ridge([0, 1, 9]), nbboot.Network([1, 2, 4])],
    ids=repr,
)
def test_units_move_every_level_alike(family):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, 50)
    y = 4 * np.sin(1.5 * x) + rng.normal(size=50)
    plain, scaled = describe(family, x, y), describe(family, 1e-30 * (x + 7), 1e40 * (y - 32))
    shift = plain.log_evidence - scaled.log_evidence
    np.testing.assert_allclose(shift, 49 * np.log(1e40), atol=1e-4, rtol=0)
    for name in "df", "model_bits", "data_bits":
        np.testing.assert_allclose(getattr(plain, name), getattr(scaled, name), atol=1e-4)
