"""Charts of the choice of complexity."""

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.figure import Figure, Spec
from nbboot.charts.marks import TIP, also, at, layer
from nbboot.results.numbers import figure, rough
from nbboot.results.wording import in_sentence, name_of
from nbboot.topics import axes
from nbboot.topics.complexity.text import agreement
from nbboot.topics.protocol import Chart, holding
from nbboot.topics.reading import Result

_SERIES = {"Cross-validated": theme.ACCENT, "Training": theme.MUTED}
_LOG_SPAN = 25


def _error_table(result: Result) -> pd.DataFrame:
    ds = result.ds
    cv = ds["score"].sel(criterion="cv").values
    se = ds["cv_se"].values if "cv_se" in ds else np.zeros_like(cv)
    levels = axes.level_names(result)
    held_out = {
        "series": "Cross-validated",
        "level": levels,
        "error": result.outcome.as_error(cv),
        "lower": result.outcome.as_error(np.maximum(cv - se, cv / 4)),
        "upper": result.outcome.as_error(cv + se),
        "tied": ds["tied"].values,
        "chosen": np.arange(len(levels)) == result.focus,
    }
    train = ds["score"].reindex(criterion=["train"]).transpose("criterion", ...).values[0]
    training = {"series": "Training", "level": levels, "error": result.outcome.as_error(train)}
    table = pd.concat([pd.DataFrame(held_out), pd.DataFrame(training)], ignore_index=True)
    return table.dropna(subset="error")


def _error_axis(result: Result, table: pd.DataFrame) -> Spec:
    """Underfitting stays on the scale, since it is bounded; overfitting can run off it."""
    held_out = table[table["series"] == "Cross-validated"]
    best = held_out["error"].min()
    underfit = table.loc[table["series"] == "Training", "error"].max()
    limit = np.nanmax(
        [2.5 * best, 1.3 * underfit, *held_out.loc[held_out["chosen"].eq(True), "error"]]
    )
    top = marks.ceiling(held_out[["error", "upper"]], limit)
    if top > _LOG_SPAN * best > 1e-9 * top:
        return marks.number(
            "y", f"{axes.error_title(result)} (log scale)", (best / 3, top * 1.5), "log"
        )
    return marks.number(
        "y", axes.error_title(result), marks.error_ends(table[["error", "lower"]], top)
    )


def complexity(result: Result) -> Figure:
    table = _error_table(result)
    x, y, colour = axes.complexity(result), _error_axis(result, table), marks.legend(_SERIES)
    bottom, top = y["scale"]["domain"]
    table["off"] = table["error"] > top
    # A training error under a log scale is left out: along the axis it would look like a plateau.
    table["y"] = table["error"].clip(upper=top).where(table["error"] >= bottom)
    table[["lower", "upper"]] = table[["lower", "upper"]].clip(bottom, top)
    table["tip"] = [f"{row.series}, {row.level}: {figure(row.error)}" for row in table.itertuples()]
    chosen = {"chosen": True}
    layers = [
        layer({"type": "bar", "color": theme.ACCENT, "opacity": 0.1}, {"tied": True}, x=x),
        layer(
            {"type": "rule", "opacity": 0.55},
            {"series": "Cross-validated"},
            x=x,
            y=also(y, "lower"),
            y2={"field": "upper"},
            color=colour,
        ),
        layer(
            {"type": "line", "strokeDash": [5, 3]}, {"series": "Training"}, x=x, y=y, color=colour
        ),
        layer(
            {"type": "line", "strokeWidth": 2.5},
            {"series": "Cross-validated"},
            x=x,
            y=y,
            color=colour,
        ),
        layer(marks.dot(32), {"off": False}, x=x, y=y, color=colour, tooltip=TIP),
        marks.off_scale({}, x=x, y=y, color=colour, tooltip=TIP),
        layer({"type": "point", "size": 220, "strokeWidth": 1.5, "opacity": 1}, chosen, x=x, y=y),
        layer(
            {"type": "text", "text": "chosen", "fontWeight": "bold"}, chosen, x=x, y={"value": 10}
        ),
    ]
    best = table.loc[table["chosen"].eq(True), "error"].iloc[0]
    return Figure(
        table,
        marks.chart(table, "Error against complexity", layers),
        alt=f"Training and cross-validated error against {result.level_name}. At the choice, "
        f"{result.level_phrase()}, the cross-validated "
        f"{in_sentence(result.outcome.error_metric)} is {rough(best)}.",
        caption="Training error (dashed) falls as the model grows; error on held-out rows is what "
        "counts. The shaded levels are tied with the best. Whiskers are one standard error."
        + marks.off_scale_note(table),
    )


def _criteria_table(result: Result) -> pd.DataFrame:
    ds, levels = result.ds, axes.level_names(result)
    rows = []
    for rule in result.names("rule"):
        pick = result.place_of(ds["choice"].sel(rule=rule).values)
        if pick is None:
            continue
        scored = rule in result.names("criterion")
        scores = ds["score"].sel(criterion=rule if scored else "cv").to_series()
        ranks = scores.rank(method="min").to_numpy()
        rows += [
            {
                "rule": name_of(rule),
                "level": level,
                "merit": 1 / rank,
                "picked": place == pick,
                "tip": f"{name_of(rule)}, {level}: "
                + ("no score" if np.isnan(rank) else f"rank {rank:.0f}"),
            }
            for place, (level, rank) in enumerate(zip(levels, ranks, strict=True))
        ]
    return pd.DataFrame(rows)


def criteria(result: Result) -> Figure:
    table = _criteria_table(result)
    rules = list(dict.fromkeys(table["rule"]))
    x, y = axes.complexity(result), marks.category("rule", None, rules)
    shade: Spec = {"field": "merit", "type": "quantitative", "legend": None}
    shade["scale"] = {"domain": [0, 1], "range": [0, 0.55]}
    cell = {"type": "rect", "color": theme.ACCENT, "height": {"band": 0.85}}
    layers = [
        layer(cell, x=x, y=y, opacity=shade, tooltip=TIP),
        marks.once(marks.dashed(), x=at(axes.level_names(result)[result.focus], x)),
        layer(marks.dot(70), {"picked": True}, x=x, y=y, tooltip=TIP),
    ]
    return Figure(
        table,
        marks.chart(table, "What each rule would pick", layers, height=22 * len(rules)),
        alt=f"The level that each rule picks. {agreement(result)}",
        caption="A dot is a rule's pick, and darker cells rank higher under it. The dashed line is "
        "the level chosen.",
    )


def penalty(result: Result) -> Figure:
    path, levels = result.ds["penalty_choice"], axes.level_names(result)
    table = pd.DataFrame(
        {"penalty": path["penalty"].values, "place": map(result.place_of, path.values)}
    )
    table = table[table["penalty"] > 0].dropna().astype({"place": int})
    table["level"] = [levels[place] for place in table["place"]]
    table["tip"] = [f"Penalty {figure(row.penalty)}: {row.level}" for row in table.itertuples()]
    used = result.settings["penalty"] or 0
    span = [*table["penalty"], *([used] if used > 0 else [])] or [1]
    x = marks.number(
        "penalty",
        "Penalty per degree of freedom (log scale)",
        (min(span) / 1.2, max(span) * 1.2),
        "log",
    )
    x["axis"]["grid"] = False
    shown = [levels[place] for place in sorted(set(table["place"]), reverse=True)]
    y = marks.category("level", marks.label(result.level_name), shown)
    y["axis"]["grid"] = True
    layers = [
        layer({"type": "line", "interpolate": "step", "color": theme.ACCENT}, x=x, y=y),
        layer(marks.dot(18, color=theme.ACCENT), x=x, y=y, tooltip=TIP),
        *([marks.once(marks.dashed(), x=at(used, x))] if used > 0 else []),
    ]
    return Figure(
        table,
        marks.chart(table, "The pick as the penalty grows", layers, max(90, 18 * len(shown))),
        alt=f"The level with the least regularised error, against the penalty: {', '.join(shown)}.",
        caption="Regularised error is training error plus a penalty for each effective degree of "
        "freedom. A level that wins over a long stretch is a safe pick."
        + (" The dashed line is the penalty used." if used > 0 else ""),
    )


CHARTS = (
    Chart("complexity", complexity, holding("score"), leads=lambda result: result.has_choice),
    Chart("criteria", criteria, holding("choice")),
    Chart("penalty", penalty, holding("penalty_choice")),
)
