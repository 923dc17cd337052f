"""A change of shape must move no figure; see make.py for a change that is meant to."""

import json
import os
import platform
import subprocess
import sys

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


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernel is one for x86 processors")
def test_they_are_the_same_with_another_blas_kernel():
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "as_recorded and validate"]
    other = os.environ | {"OPENBLAS_CORETYPE": "Nehalem"}
    done = subprocess.run(command, env=other, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
