"""The bootstrap distribution of a statistic."""

from collections.abc import Iterator

import xarray as xr

from nbboot.results.schema import Coordinate, Entry, Schema, Variable, differ


def _figures_are_the_draws(ds: xr.Dataset) -> Iterator[str]:
    squares = ds["deviation"] ** 2
    weighted = squares.weighted(ds["weight"]) if "weight" in ds else squares
    if differ(weighted.mean("replicate"), ds["rms"] ** 2):
        yield "'rms' is not that of its draws"


_VARIABLES = (
    Variable(
        "draws",
        "replicate statistic?",
        "statistic on each resample",
        "It is NaN where the statistic failed. Draws of a median or an extreme are values from "
        "the data.",
    ),
    Variable(
        "deviation",
        "replicate statistic?",
        "draw minus the parameter of its population",
        required=True,
    ),
    Variable(
        "weight",
        "replicate",
        "probability of each draw",
        "Only exact results have it. Past 100,000 samples, only the distinct ones are listed.",
    ),
    Variable("estimate", "statistic?", "statistic in the sample", required=True),
    Variable("parameter", "statistic?", "statistic in the estimated population"),
    Variable(
        "se",
        "statistic?",
        "standard error",
        "Its divisor is one less than the replicates, or all the samples when exact.",
        required=True,
    ),
    Variable("bias", "statistic?", "mean of the deviations", required=True),
    Variable("rms", "statistic?", "root mean square of the deviations", required=True),
    Variable("bias_negligible", "statistic?", "whether the bias is at most a quarter of se"),
    Variable("interval", "statistic? bound", "recommended interval", required=True),
    Variable("recommended", "statistic?", "type of the recommended interval", required=True),
    Variable(
        "intervals",
        "interval_type statistic? bound",
        "interval of each type",
        "The types are `normal`, `basic`, `percentile`, `bca` and `studentized`, where defined, "
        "and `score` for a share.",
        required=True,
    ),
    Variable(
        "se_mc", "statistic?", "Monte Carlo error of se", "Four times the replicates halve it."
    ),
    Variable("bias_mc", "statistic?", "Monte Carlo error of the bias"),
    Variable("rms_mc", "statistic?", "Monte Carlo error of rms"),
    Variable("interval_mc", "statistic? bound", "Monte Carlo error of the interval"),
    Variable("acceleration", "statistic?", "acceleration of the BCa interval"),
    Variable("pivot", "replicate statistic?", "studentized deviation"),
    Variable("pivot_se", "statistic?", "standard error that the studentized interval uses"),
    Variable(
        "shares",
        "sample statistic?",
        "share in each sample",
        "Only a share, or a difference of two, has it.",
    ),
    Variable("trials", "sample statistic?", "independent rows that would tell that share as well"),
    Variable("extreme", "statistic?", "whether the statistic hangs on the most extreme rows"),
    Variable("side_parameter", "population statistic?", "parameter under each population"),
    Variable("side_se", "population statistic?", "standard error under each population"),
    Variable("side_bias", "population statistic?", "bias under each population"),
    Variable("side_interval", "population statistic? bound", "interval under each population"),
    Variable("side_share", "population statistic? bin", "histogram of estimate plus deviation"),
    Variable("side_edges", "statistic? edge", "edges of that histogram"),
)
_SETTINGS = (
    Entry("statistic", "the name of the statistic or metric"),
    Entry("population", "the population's name, which is `known` with `n`"),
    Entry("population_repr", "the population with its settings"),
    Entry("strata", "the name of the strata's column, `true` for an array, or `null`"),
    Entry("by", "the name of the column that holds two groups, `true` for an array, or `null`"),
    Entry("positive", "the label that a share counts or a probability is for, or `null`"),
    Entry("size", "the size of a finite population, or `null`"),
    Entry("refresh", "how many replicates share one completed finite population"),
    Entry("n", "the size of the samples from a known population, or `null`"),
    Entry("block", "the mean length of a block, or `null`"),
    Entry("replicates", "the number of resamples, or `exact`"),
    Entry("side_by_side", "whether the other populations were run too"),
)
_FACTS = (
    Entry(
        "title",
        "the name of your own function, or `null`; before format 3, words for any statistic",
    ),
    Entry("columns", "the names of the columns that it measures, if they have names", absent=[]),
    Entry("subject", "before format 3, what it measures in words"),
    Entry("compared", "with `by`: the two groups, of which the second is subtracted", absent=[]),
    Entry("sample_sizes", "the rows in each sample"),
    Entry("stratum_sizes", "the rows in each stratum, or `null`"),
    Entry(
        "regime", "`large`, `whole`, `booth_butler_hall` or `known`; `null` if rows are not drawn"
    ),
    Entry("samples", "for an exact result, the number of possible samples"),
    Entry(
        "fitted",
        "for each sample, what its population estimated: `family`, `parameters`, `poor_fit` and "
        "`bounded`; `bandwidth`, `kernel` and `shrink`; or `model`, `target`, `level`, "
        "`errors` and `leverage`",
    ),
    Entry(
        "parameter_from",
        "`sample`, `finite_population`, `closed_form` or `large_draw`; `draws` when the statistic "
        "has no value in the population",
    ),
    Entry("scale", "the scale on which `pivot` is taken"),
    Entry("limits", "the statistic's natural range"),
    Entry("wild_spread", "whether the statistic depends on the size of wild errors"),
    Entry("side_absent", "the code of the reason why each population is left out", absent={}),
)

STATISTIC = Schema(
    "The bootstrap of a statistic",
    ("bootstrap",),
    "Only a statistic with several values has the dimension `statistic`. The variables that "
    "start with `side_` come with `side_by_side=True`.",
    variables=_VARIABLES,
    coordinates=(
        Coordinate("statistic", "component of the statistic"),
        Coordinate("interval_type", "type of interval"),
        Coordinate("population", "estimate of the population"),
    ),
    settings=_SETTINGS,
    facts=_FACTS,
    checks=(_figures_are_the_draws,),
)
