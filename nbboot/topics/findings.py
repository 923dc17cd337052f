"""The verdict, cautions, summary and methods of any result, derived each time they are read."""

import re

import pandas as pd
import xarray as xr

from nbboot.results import bootstrap_findings, comparison_verdict, schema, verdicts
from nbboot.results.caution import Caution
from nbboot.results.caution_rules import model_cautions
from nbboot.results.methods import model_methods
from nbboot.results.summaries import model_summary
from nbboot.topics.integrity import check_whole
from nbboot.topics.reading import Result


def _is_bootstrap(ds: xr.Dataset) -> bool:
    if schema.kind_of(ds) != "bootstrap":
        return False
    check_whole(ds)
    return True


def verdict_paragraphs(ds: xr.Dataset) -> list[str]:
    if _is_bootstrap(ds):
        return re.split(r"(?<=\)\.) (?=[A-Z])", bootstrap_findings.verdict(ds), maxsplit=1)
    result = Result(ds)
    if result.kind == "comparison":
        return comparison_verdict.paragraphs(result)
    return verdicts.paragraphs(result)


def verdict(ds: xr.Dataset) -> str:
    """A few plain sentences; for a model, one topic a line."""
    return (
        bootstrap_findings.verdict(ds) if _is_bootstrap(ds) else "\n".join(verdict_paragraphs(ds))
    )


def cautions(ds: xr.Dataset) -> list[Caution]:
    return bootstrap_findings.cautions(ds) if _is_bootstrap(ds) else model_cautions(Result(ds))


def summary(ds: xr.Dataset) -> pd.DataFrame:
    return bootstrap_findings.summary(ds) if _is_bootstrap(ds) else model_summary(Result(ds))


def methods(ds: xr.Dataset) -> str:
    """A paragraph to paste into a paper."""
    if _is_bootstrap(ds):
        return (
            f"We used the bootstrap (Efron and Tibshirani, 1993). {bootstrap_findings.methods(ds)}"
        )
    return model_methods(Result(ds))
