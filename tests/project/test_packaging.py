import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def python(*arguments, **options):
    run = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_importing_loads_nothing_heavy():
    loaded = python("-c", "import sys, nbboot; nbboot.validate, nbboot.Ridge; print(*sys.modules)")
    assert not {"altair", "ipywidgets", "papermill", "nbconvert", "sklearn"} & set(loaded.split())


def test_a_wheel_built_from_the_sdist_writes_the_demo(tmp_path):
    python("-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = "from nbboot.report.resources import resource; print(resource('notebooks'))"
    assert Path(python("-c", where, **outside).strip()).is_relative_to(site)
    assert list(site.glob("nbboot/notebooks/tutorials/*.ipynb"))
    printed = json.loads(python("-m", "nbboot", "demo", "--json", "-o", "demo.html", **outside))
    assert 0.8 < printed["performance"]["rmse"]["estimate"] < 1.3  # the noise has sd 1
    assert 'id="verdict"' in (tmp_path / "demo.html").read_text(encoding="utf-8")
