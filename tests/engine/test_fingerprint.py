import importlib
import sys

import pytest

from nbboot.engine.checkpoint import Fingerprints

IMPORTS = "import functools, dataclasses, enum, abc, numpy as np, pandas as pd, scipy.stats\n"

# In each, @ becomes 2 and then 3.
PROGRAMS = {
    "constant": "it = lambda x: x * @",
    "operator": "it = [lambda x: x + x, lambda x: x * x][@ - 2]",
    "attribute": "it = [lambda x: np.sin(x), lambda x: np.cos(x)][@ - 2]",
    "ufunc": "it = [np.sin, np.cos][@ - 2]",
    "library function": "it = [np.mean, np.median][@ - 2]",
    "global": "K = @\nit = lambda x: [K * v for v in x]",
    "helper": "def g(): return @\nit = lambda x: g()",
    "closure": "it = (lambda k: lambda x: k)(@)",
    "default": "def it(x, *, k=@): return k",
    "recursion": "def it(n): return it(n - 1) if n else @",
    "partial": "it = functools.partial(np.quantile, q=0.@)",
    "cached": "it = functools.cache(lambda x: @)",
    "wrapped": "it = functools.wraps(np.mean)(lambda x: @)",
    "vectorized": "it = np.vectorize(lambda x: @)",
    "deep in an array": "it = np.zeros(5000); it[2500] = @",
    "frame": "T = pd.DataFrame({'a': ['x', '@'], 'b': pd.Categorical([1, 2])})\nit = lambda: T",
    "set": "it = {'a', 'b', 'c', '@'}",
    "distribution": "it = scipy.stats.t(@)",
    "method": "class M:\n def fit(self): return super().fit(@)\nit = M()",
    "bound method": "class M:\n def f(self): return self.k\nm = M(); m.k = @; it = m.f",
    "base class": "class B(abc.ABC):\n k = @\nclass M(B): pass\nit = M()",
    "property": "class M:\n k = property(lambda self: @)\nit = M()",
    "slots": "it = dataclasses.make_dataclass('M', ['k'], slots=True)(@)",
    "made class": "it = abc.ABCMeta('M', (), {'f': lambda self: @})()",
    "enum": "class E(enum.Enum):\n a = @\nit = E.a",
    "pipeline": (
        "from sklearn.pipeline import make_pipeline\n"
        "from sklearn.preprocessing import FunctionTransformer\n"
        "from sklearn.linear_model import Ridge\n"
        "it = make_pipeline(FunctionTransformer(lambda x: x ** @), Ridge())"
    ),
    "subclassed estimator": (
        "from sklearn.base import BaseEstimator, RegressorMixin\n"
        "class M(RegressorMixin, BaseEstimator):\n"
        " def fit(self, X, y, sample_weight=None): return @\nit = M()"
    ),
}


def digest(program, value, above=""):
    namespace = {"__name__": "__main__"}
    exec(IMPORTS + above + program.replace("@", str(value)), namespace)
    return Fingerprints().take(namespace["it"])


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_a_change_in_what_runs_is_seen_and_no_other(program):
    assert digest(program, 2) != digest(program, 3)
    assert digest(program, 2) == digest(program, 2, above="\n\nunrelated = object()\n")


def test_every_process_agrees(launch, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "random")
    process = launch(
        "from tests.engine.test_fingerprint import PROGRAMS, digest\n"
        "print(*(digest(program, 2) for program in PROGRAMS.values()))"
    )
    theirs = dict(zip(PROGRAMS, process.communicate()[0].split(), strict=True))
    assert theirs == {name: digest(program, 2) for name, program in PROGRAMS.items()}


@pytest.mark.parametrize(
    "program", ["import own\nit = lambda: own.f()", "def it():\n import own\n return own.f()"]
)
def test_an_edit_to_the_users_module_is_seen(tmp_path, monkeypatch, program):
    monkeypatch.syspath_prepend(tmp_path)
    digests = set()
    for value in ("2", "30"):
        (tmp_path / "own.py").write_text(f"def f(): return {value}")
        importlib.invalidate_caches()
        digests.add(digest(program, 0))
        sys.modules.pop("own", None)
    assert len(digests) == 2
