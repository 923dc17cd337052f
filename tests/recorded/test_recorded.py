"""A change of shape must move no figure; see make.py for a change that is meant to."""

import json

import pytest

from tests.recorded.make import RECORD, RUNS, digest


def numbers(found):
    return {
        (name, place): float(word)
        for name, text in found.items()
        for place, word in enumerate(text.split())
    }


@pytest.mark.parametrize("name", RUNS)
def test_seeded_results_are_as_recorded(name):
    recorded = numbers(json.loads(RECORD.read_text())[name])
    found = numbers(digest(RUNS[name]()))
    assert {key: found.get(key) for key in recorded} == pytest.approx(recorded, 1e-4, 1e-8)
