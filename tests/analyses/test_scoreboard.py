import numpy as np
import pytest

import nbboot
from nbboot.questions.stakes import Stakes
from tests.benchmarks.scoreboard import headline_of
from tests.benchmarks.scoreboard_tables import decision_of
from tests.benchmarks.worlds import WORLDS


@pytest.mark.parametrize("name", ["sine, 30", "ridge, 20 groups of 5", "classes, 30"])
def test_the_scoreboard_measures_what_validate_gives(name):
    world = WORLDS[name]
    x, y, groups = world.sample(np.random.default_rng(0))
    study, chosen, headline = headline_of(world.model, x, y, groups, seed=1)
    ds = nbboot.validate(world.model, x, y, groups=groups, replicates=10, rng=1)
    assert ds.chosen == study.levels[chosen]
    assert decision_of(headline) == ds.nbboot.decision.code
    for metric in Stakes().metrics(study.sample):
        found = [ds.performance.loc[metric.name], *ds.performance_interval.loc[metric.name]]
        np.testing.assert_allclose(headline.performance(metric, 0.95), found)
