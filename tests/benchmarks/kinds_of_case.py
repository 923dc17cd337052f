"""Intervals and marks for new cases of each kind, since an average can hide a kind that fails.

    python -m tests.benchmarks.kinds_of_case worlds [linear|spline|auto] [samples]
    python -m tests.benchmarks.kinds_of_case tables [ridge|spline|auto] [samples]
    python -m tests.benchmarks.kinds_of_case marks [samples]

`worlds` simulates a kind of row that is harder than the others. `tables` empties the main input of
real tables, or adds noise to some of their rows. `marks` counts the rows called extrapolated.
"""

import sys

import numpy as np
import pandas as pd

import nbboot
from nbboot.final.matching import coded
from nbboot.study.extrapolation import outside
from tests.benchmarks.real_tables import HELD_BACK, TUNING

CONFIDENCE, ROWS, NEW_ROWS, IDEAL_WIDTH = 0.9, 200, 2_000, 2 * 1.6449
FAMILIES = {
    "linear": nbboot.Linear,
    "ridge": nbboot.Ridge,
    "spline": nbboot.Spline,
    "auto": nbboot.Auto,
}


def plane(rng, rows):
    """Its noise has a standard deviation of 1."""
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    table["site"] = rng.choice(list("nesw"), rows)
    return table.assign(y=5 * table["a"] + table["b"] + rng.normal(size=rows))


def gaps(share):
    def world(rng, rows, is_new):
        table, hard = plane(rng, rows), rng.random(rows) < (0.2 if is_new else share)
        return table.assign(a=table["a"].mask(hard)), hard

    return world


def meter(share, times):
    def world(rng, rows, is_new):
        table, hard = plane(rng, rows), rng.random(rows) < share
        table["y"] += hard * rng.normal(0, np.sqrt(times**2 - 1), rows)
        return table.assign(meter=np.where(hard, "old", rng.choice(["new", "spare"], rows))), hard

    return world


def noisy_end(rng, rows, is_new):
    """The noise grows along an input that has no effect; the hard rows are its top fifth."""
    table = plane(rng, rows)
    table["y"] += rng.normal(size=rows) * 3 * (table["c"] + 0.5).clip(0)
    return table, np.where(table["c"] < -0.5, 0, np.where(table["c"] > 0.84, 1, -1))


def noisy_past_a_cut(rng, rows, is_new):
    table = plane(rng, rows)
    hard = (table["c"] > 0.95).to_numpy()
    return table.assign(y=table["y"] + hard * rng.normal(0, np.sqrt(35), rows)), hard


def new_site(rng, rows, is_new):
    table, hard = plane(rng, rows), is_new & (rng.random(rows) < 0.2)
    table["y"] += np.where(hard, rng.normal(0, 4.5, rows), table["site"].map(SITES))
    return table.assign(site=table["site"].mask(hard, "other")), hard


SITES = {"n": -6, "e": -2, "s": 2, "w": 6}
WORLDS = {
    "no hard rows": meter(0, 1),
    **{
        f"main input empty, {share:.0%} in training": gaps(share)
        for share in (0, 0.01, 0.03, 0.08, 0.15, 0.4)
    },
    "15% with six times the noise": meter(0.15, 6),
    "20% with five times the noise": meter(0.2, 5),
    "5% with five times the noise": meter(0.05, 5),
    "20% with twice the noise": meter(0.2, 2),
    "noise grows along an input": noisy_end,
    "six times the noise past a cut": noisy_past_a_cut,
    "an unseen category": new_site,
}


def final(name, rows, target, number):
    repeats = 1 if name == "auto" else 3
    return nbboot.final_model(
        nbboot.select(FAMILIES[name](), rows, target, repeats=repeats, rng=number)
    )


def covered(model, new, target):
    found = model.predict_interval(new, CONFIDENCE)
    inside = new[target].between(found["lower"], found["upper"])
    return inside.to_numpy(), (found["upper"] - found["lower"]).to_numpy()


def worlds(name="linear", samples=40):
    table = {}
    for title, world in WORLDS.items():
        found = []
        for number in range(int(samples)):
            rng = np.random.default_rng([1, number])
            (rows, _), (new, hard) = world(rng, ROWS, False), world(rng, NEW_ROWS, True)
            inside, width = covered(final(name, rows, "y", number), new, "y")
            hit = inside[hard == 1].mean() if hard.any() else np.nan
            found.append([hit, inside[hard == 0].mean(), width[hard == 0].mean() / IDEAL_WIDTH])
        table[title] = [*np.mean(found, axis=0), np.quantile(np.array(found)[:, 0], 0.1)]
    columns = ["hard rows", "the others", "their width over ideal", "hard, worst tenth"]
    print(pd.DataFrame(table, columns).T.round(3).to_string())


def on_table(name, table, number):
    """Coverage of rows whose main input is empty, with 0%, 3% and 15% such rows in training; and
    of a noisy meter's rows and the others."""
    (rows, new), target = table.split(ROWS, 1_000 + number), table.target
    rng, new, found = np.random.default_rng(number), new[:600], []
    main = table.frame.corr("spearman", numeric_only=True)[target].drop(target).abs().idxmax()
    for share in (0, 0.03, 0.15):
        model = final(
            name, rows.assign(**{main: rows[main].mask(rng.random(ROWS) < share)}), target, number
        )
        found.append(covered(model, new.assign(**{main: np.nan}), target)[0].mean())
    noise = 5 * (new[target] - model.predict(new)).std()

    def metered(some):
        old = rng.random(len(some)) < 0.15
        y = some[target] + old * rng.normal(0, noise, len(some))
        return some.assign(meter=np.where(old, "old", "new"), **{target: y})

    new = metered(new)
    inside, old = (
        covered(final(name, metered(rows), target, number), new, target)[0],
        new["meter"] == "old",
    )
    return [*found, inside[old].mean(), inside[~old].mean()]


def summarise(measure, columns, samples, with_classes=False):
    for title, tables in (("tuning", TUNING), ("held back", HELD_BACK)):
        found = {
            item: np.mean([measure(table, number) for number in range(int(samples))], axis=0)
            for item, table in tables.items()
            if with_classes or not table.has_classes
        }
        found = pd.DataFrame(found, columns).T
        found.loc["mean"] = found.mean()
        print(f"{title}\n{found.round(3).to_string()}\n", flush=True)


def tables(name="ridge", samples=8):
    columns = ["no gaps seen", "3% gaps", "15% gaps", "noisy meter", "other meter"]
    summarise(lambda table, number: on_table(name, table, number), columns, samples)


def marked(table, number):
    """On 150 rows: the share of ordinary rows that are marked with three inputs and with all, the
    share that only their distance marks, and the share marked once each column is shuffled."""
    rows, new = table.split(150, 1_000 + number)
    rng, new, family = (
        np.random.default_rng(number),
        new[:1_000],
        nbboot.Logistic if table.has_classes else nbboot.Ridge,
    )
    three = new.columns[:-1][np.argsort(-new.iloc[:, :-1].nunique().to_numpy(), kind="stable")[:3]]
    found = []
    for inputs in (three, new.columns[:-1]):
        model = nbboot.final_model(
            nbboot.select(family(1), rows[inputs], rows[table.target], repeats=1, folds=4, rng=0)
        )
        found.append(model.predict_interval(new)["extrapolated"])
    in_range = ~outside(model._sample, coded(model._sample, new)[0]).any(axis=1)
    shuffled = new[in_range].apply(lambda column: rng.permutation(column.to_numpy()))
    odd = model.predict_interval(shuffled)["extrapolated"]
    return [*map(np.mean, found), (found[1] & in_range).mean(), odd.mean()]


def marks(samples=8):
    for law in ("uniform", "normal", "lognormal"):
        shares = []
        for number in range(5 * int(samples)):
            rng = np.random.default_rng(number)
            x = getattr(rng, law)(size=(150 + NEW_ROWS, 3))
            y = x[:150] @ [3, 2, 1] + rng.normal(0, 0.3, 150)
            model = nbboot.final_model(nbboot.select(nbboot.Linear(), x[:150], y, repeats=1, rng=0))
            shares.append(model.predict_interval(x[150:])["extrapolated"].mean())
        print(f"three {law} inputs: {np.mean(shares):.3f}")
    summarise(marked, ["three inputs", "all inputs", "in range", "shuffled"], samples, True)


if __name__ == "__main__":
    {"worlds": worlds, "tables": tables, "marks": marks}[sys.argv[1]](*sys.argv[2:])
