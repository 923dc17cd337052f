"""`module:object`: the user's own model or statistic."""

import sys
from importlib import import_module, invalidate_caches
from pathlib import Path

from nbboot.errors import InputError, suggest
from nbboot.options.call import Expression


def is_reference(written: str) -> bool:
    return ":" in written


def split_reference(argument: str, written: str) -> tuple[str, str]:
    module, _, attribute = written.partition(":")
    module = module.removesuffix(".py")
    if not all(part.isidentifier() for part in f"{module}.{attribute}".split(".")):
        raise InputError(
            f"{argument}={written!r} is not valid. Give module:object, such as mine:{argument} "
            f"for the object {argument} of mine.py in the current folder."
        )
    return module, attribute


def load_reference(argument: str, written: str) -> Expression:
    module, attribute = split_reference(argument, written)
    # Left on the path, so that workers can import the module too.
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    invalidate_caches()
    try:
        found = import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{argument}={written!r} needs the module {error.name!r}, which was not found. "
            "Put it in the current folder, or install it."
        ) from error
    for part in attribute.split("."):
        if not hasattr(found, part):
            names = [name for name in dir(found) if not name.startswith("_")]
            remedy = suggest(part, names) if names else "Define it there."
            raise InputError(f"{argument}={written!r}: {module} has no {part!r}. {remedy}")
        found = getattr(found, part)
    return Expression(found, f"{module}.{attribute}", (module,))
