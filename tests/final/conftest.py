import numpy as np
import pandas as pd
import pytest

FEW = {"folds": 4, "repeats": 1, "rng": 3}


def make_table(rows, seed=0, gaps=True):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "dose": rng.uniform(0, 10, rows),
            "age": rng.integers(20, 80, rows),
            "site": rng.choice(["north", "south", "west"], rows),
        }
    )
    signal = 2 * table["dose"] + 0.1 * table["age"] + 4 * (table["site"] == "west")
    table["effect"] = 10 + signal + rng.normal(0, 2, rows)
    if gaps:
        table.loc[::9, "dose"] = np.nan
        table.loc[::11, "site"] = None
    return table


@pytest.fixture(scope="session")
def table():
    return make_table(60)
