"""Which columns a run uses."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from nbboot.checks.arguments import as_number, find_column, several
from nbboot.errors import InputError


def split_names(written: Iterable[str], columns: Collection[Hashable] = ()) -> list[str]:
    """Names are separated by commas, unless the whole text is one of `columns`."""
    known = {str(column) for column in columns}
    lists = ([item] if item in known else item.split(",") for item in written)
    return [name if name in known else name.strip() for names in lists for name in names]


def split_labels(written: Iterable[str], labels: Iterable[Any]) -> Iterator[str]:
    """At each comma that is not part of one of the `labels`, where 0,5 may spell 0.5."""
    known = {_pieces(str(label)): str(label) for label in labels}
    known |= {_pieces(one.replace(".", ",")): one for one in known.values() if _is_fraction(one)}
    for pieces in (item.split(",") for item in written):
        while pieces:
            starts = (",".join(pieces[:count]) for count in range(len(pieces), 1, -1))
            label = next((one for one in starts if _pieces(one) in known), pieces[0])
            yield known[_pieces(label)] if "," in label else label.strip()
            del pieces[: label.count(",") + 1]


def _is_fraction(text: str) -> bool:
    return isinstance(number := as_number(text), float) and not number.is_integer()


def _pieces(text: str) -> tuple[str, ...]:
    return tuple(piece.strip().casefold() for piece in text.split(","))


def targets(written: Any, columns: Collection[Hashable]) -> list[Hashable]:
    """A text is split at its commas only if it is no column, and each of its pieces is one."""

    def found(text: str) -> list[Hashable]:
        try:
            return [find_column("target", text, columns)]
        except InputError:
            with suppress(InputError):
                return [find_column("target", piece, columns) for piece in text.split(",")]
            raise

    return list(dict.fromkeys(name for text in several(written) for name in found(text)))


def by_role(names: dict[str, Any], columns: Collection[Hashable]) -> dict[str, Hashable]:
    """Any further targets are "target 2" and so on."""
    found: dict[str, Hashable] = {}
    for role, name in names.items():
        own = targets(name, columns) if role == "target" else [find_column(role, name, columns)]
        found |= {f"{role} {k}" if k > 1 else role: one for k, one in enumerate(own, 1)}
    return found


def listed_columns(
    argument: str, written: Iterable[str], columns: Collection[Hashable], roles: dict[str, Hashable]
) -> list[Hashable]:
    """The columns that were named. `roles` holds those that have another job in the run."""
    found = [find_column(argument, name, columns) for name in split_names(written, columns)]
    for role, name in roles.items():
        if name in found:
            raise InputError(f"{argument} holds {name!r}, the {role} column. Take it out.")
    return list(dict.fromkeys(found))


def in_use(
    argument: str, written: Collection[str], roles: dict[str, str], columns: list[str]
) -> list[str] | None:
    """The columns that a list and the roles name, or None if no list was given."""
    if not written:
        return None
    found = by_role(roles, columns)
    return list(map(str, [*found.values(), *listed_columns(argument, written, columns, found)]))
