"""Which columns a run uses."""

from collections.abc import Collection, Hashable, Iterable

from nbboot.checks.arguments import find_column
from nbboot.errors import InputError


def split_names(written: Iterable[str], columns: Collection[Hashable] = ()) -> list[str]:
    """Names are separated by commas, unless the whole text is one of `columns`."""
    known = {str(column) for column in columns}
    lists = ([item] if item in known else item.split(",") for item in written)
    return [name if name in known else name.strip() for names in lists for name in names]


def by_role(names: dict[str, str], columns: Collection[Hashable]) -> dict[str, Hashable]:
    return {role: find_column(role, name, columns) for role, name in names.items()}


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
