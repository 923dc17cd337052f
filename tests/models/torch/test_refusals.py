import subprocess
import sys

import numpy as np
import pytest

import nbboot
from nbboot import InputError
from tests.models.torch.networks import Apply, X, Y, line, nn, plain, torch

SHARED = nn.Linear(3, 1)


def ending(layer):
    return lambda i, o: nn.Sequential(nn.Linear(i, o), layer)


def sharing_memory(inputs, outputs):
    layer = nn.Linear(inputs, outputs)
    layer.weight = nn.Parameter(SHARED.weight.data)
    return layer


@pytest.mark.parametrize(
    ("build", "y", "message"),
    [
        (lambda i, o: SHARED, Y, "the same module.*fresh layers"),
        (lambda i, o: nn.Sequential(SHARED, nn.Linear(1, o)), Y, "share parameters"),
        (sharing_memory, Y, "share parameters"),
        (lambda i, o: None, Y, r"build\(3, 1\) returned NoneType.*not a torch.nn.Module"),
        (lambda i, o: nn.Identity(), Y, "no parameter to train"),
        (lambda i, o: nn.Linear(i, 2), Y, r"shape \(23, 2\).*shape \(23, 1\)"),
        (lambda i, o: nn.Linear(i, 2), Y > 10, "log odds of the positive class"),
        (lambda i, o: nn.Linear(i, 1), np.array(list("abc") * 16), r"\(23, 3\): a logit for each"),
        (ending(Apply(torch.sum)), Y, r"shape \(\)"),
        (ending(Apply(torch.t)), Y, r"shape \(1, 23\)"),
        (ending(Apply(lambda x: (x, x))), Y, "gave a tuple"),
        (ending(Apply(torch.detach)), Y, "no gradient"),
        (ending(nn.ReLU()), Y, "ends in Relu.*standardised target"),
        (ending(Apply(lambda x: x.sigmoid().squeeze())), Y > 10, "ends in Sigmoid"),
        (ending(nn.Softmax(1)), np.array(list("abc") * 16), "ends in Softmax"),
        (ending(nn.Hardtanh()), Y, "limits its output"),
        (ending(nn.ReLU6()), np.array(list("abc") * 16), "limits its output"),
        (ending(nn.Softsign()), Y > 10, "limits its output"),
        (ending(nn.ELU()), Y, "limits its output"),
        (ending(Apply(lambda x: 2 * x.sigmoid() - 1)), Y, "limits its output"),
        (lambda i, o: nn.Linear(5, o), Y, "table of 3 columns, raised RuntimeError"),
        (lambda i, o: 1 / 0, Y, "raised ZeroDivisionError"),
    ],
)
def test_a_faulty_network_is_refused_before_any_training(build, y, message, monkeypatch):
    monkeypatch.delattr("nbboot.models.torch.fitter.train")
    with pytest.raises(InputError, match=message):
        nbboot.validate(nbboot.Torch(build), X, y)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((SHARED,), {}, "build is a Linear, not a function"),
        (("mlp",), {}, "build is a str, not a function"),
        ((line, [4]), {}, r"called as build\(inputs, outputs, level\).*leave levels out"),
        ((lambda i, o, width: None,), {}, r"called as build\(inputs, outputs\).*give levels"),
        ((plain, []), {}, "levels must hold 1 to"),
        ((plain, range(10**9)), {}, "levels must hold 1 to"),
        ((plain, [4, 4.0]), {}, "repeats a level"),
        ((line,), {"epochs": 0}, "epochs=0"),
        ((line,), {"lr": 0}, "lr=0"),
        ((line,), {"lr": float("nan")}, "lr=nan"),
        ((line,), {"weight_decay": -1}, "weight_decay=-1"),
        ((line,), {"batch_size": 2.5}, "batch_size=2.5"),
        ((line,), {"device": "gpu"}, "device='gpu' is not known"),
        ((line,), {"device": "cuda:99"}, "needs a GPU"),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, options, message):
    with pytest.raises(InputError, match=message):
        nbboot.Torch(*arguments, **options)


@pytest.mark.parametrize("device", ["cuda", torch.device("cuda")])
def test_cuda_without_a_gpu_is_refused_at_once(device, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match=r"device='cuda' needs a GPU.*device='cpu'"):
        nbboot.Torch(line, device=device)


def test_torch_is_not_imported_until_a_fit_and_its_absence_names_the_extra():
    program = """
import sys, nbboot
nbboot.Torch(lambda inputs, outputs: None)
assert "torch" not in sys.modules
sys.modules["torch"] = None
nbboot.Torch(lambda inputs, outputs: None)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "InputError: Torch needs PyTorch" in done.stderr and "nbboot[torch]" in done.stderr
