"""Where the classes that released pickles name have gone. Only unpickling uses this."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "data.resamples": "data.sample",
    "final.gaps": "final.evidence",
    "final.predictor": "final.evidence",
    "final.shift": "final.evaluation",
    "models.array_fitter": "models.fitter",
    "models.auto.additive": "models.auto.smoothers",
    "models.auto.columns": "models.auto.preparation",
    "models.auto.estimators": "models.unpickled",
    "models.auto.kernel": "models.auto.smoothers",
    "models.auto.linear": "models.auto.smoothers",
    "models.auto.links": "models.auto.preparation",
    "models.auto.model": "models.auto.learner",
    "models.auto.scales": "models.auto.preparation",
    "models.auto.taming": "models.auto.preparation",
    "models.estimators": "models.unpickled",
    "models.network_twin": "models.pipelines",
    "models.torch.estimator": "models.unpickled",
    "models.torch.losses": "models.torch.stacks",
    "models.transformers": "models.unpickled",
    "models.twins": "models.unpickled",
    "models.user.feed": "models.user.training",
    "models.user.targets": "models.user.training",
    "options.forest": "models.forest",
    "populations.model_based": "populations.kinds",
    "populations.nonparametric": "populations.kinds",
    "populations.parametric": "populations.kinds",
    "populations.smoothed": "populations.kinds",
}


class _Forwarder:
    """`pickle.load` imports a class's module by name, so a moved one must still be found."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        moved = name.startswith("nbboot.") and name.removeprefix("nbboot.") in MOVED
        return ModuleSpec(name, self) if moved else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        home = MOVED[module.__name__.removeprefix("nbboot.")]
        sys.modules[module.__name__] = import_module(f"nbboot.{home}")


sys.meta_path.append(_Forwarder())
