"""One folder for each question that a result answers.

A topic's `schema` declares what the `questions` add to a result, and the modules that `protocol`
lists read that. Each is imported when it is needed, so a verdict loads no chart library.
"""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from nbboot.results.declarations import Declarations, Schema

# In the order in which they are shown.
NAMES = (
    "run",
    "privacy",
    "statistic",
    "error",
    "evaluation",
    "comparison",
    "decisions",
    "complexity",
    "split",
    "learning",
    "drivers",
    "trust",
    "subgroups",
    "probabilities",
)


@dataclass(frozen=True)
class Topic:
    name: str

    def part(self, module: str) -> Any:
        """The topic's module of this name, or None if it has none."""
        path = f"{__name__}.{self.name}.{module}"
        return import_module(path) if find_spec(path) else None

    @property
    def schemas(self) -> tuple[Schema, ...]:
        return tuple(self.part("schema").SCHEMAS)


TOPICS = tuple(map(Topic, NAMES))


@cache
def topics_of(kind: str) -> tuple[Topic, ...]:
    """The topics that a result of this kind can hold."""
    return tuple(topic for topic in TOPICS if any(kind in own.kinds for own in topic.schemas))


@cache
def parts_of(kind: str, module: str) -> tuple[Any, ...]:
    """The module of this name from each topic of such a result that has one."""
    return tuple(filter(None, (topic.part(module) for topic in topics_of(kind))))


@cache
def declarations(kind: str) -> Declarations:
    return Declarations(kind, (schema for topic in TOPICS for schema in topic.schemas))
