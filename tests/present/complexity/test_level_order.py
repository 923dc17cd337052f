import re

import numpy as np
import pytest
import vl_convert

import nbboot


@pytest.mark.parametrize("model", [nbboot.Polynomial(range(13)), nbboot.Ridge()], ids=repr)
def test_jupyterlabs_vega_lite_joins_levels_from_left_to_right(model):
    x = np.linspace(0, 5, 60)
    ds = nbboot.select(model, x, x + np.random.default_rng(0).normal(size=60), repeats=1, rng=0)
    svg = vl_convert.vegalite_to_svg(ds.nbboot.plot().to_dict(), vl_version="5.20")
    lines = re.findall(r'class="mark-line role-mark[^>]*><path [^>]*?\bd="([^"]+)"', svg)
    assert lines
    for line in lines:
        across = [float(value) for value in re.findall(r"[ML]([\d.]+),", line)]
        assert len(across) == ds.sizes["complexity"]
        assert across == sorted(across)
