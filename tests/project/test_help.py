"""`help()` on a public name gives every parameter, what comes back, and an example that runs."""

import doctest
import inspect

import pytest
from numpydoc.docscrape import NumpyDocString

import nbboot
from nbboot.accessor import Accessor

PUBLIC = {
    name: getattr(nbboot, name) for name in nbboot.__all__ if name != "load_ipython_extension"
}
PUBLIC = {
    name: thing
    for name, thing in PUBLIC.items()
    if not (inspect.isclass(thing) and issubclass(thing, Exception))
}
PUBLIC |= {
    f"accessor.{name}": method
    for name, method in inspect.getmembers(Accessor, inspect.isfunction)
    if not name.startswith("_")
}


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_and_the_result_are_described(name):
    thing = PUBLIC[name]
    doc = NumpyDocString(inspect.getdoc(thing))
    described = {
        word.strip(" *")
        for entry in doc["Parameters"]
        for word in entry.name.split(",")
        if entry.desc
    }
    assert set(inspect.signature(thing).parameters) - {"self"} == described
    assert inspect.isclass(thing) or doc["Returns"]


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, tmp_path, monkeypatch):
    if name == "Torch":
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.DocTestRunner(optionflags=flags).run(example)
    assert attempted and not failed
