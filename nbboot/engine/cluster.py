"""Run on a Dask cluster that is known by its scheduler's address."""

from collections.abc import Iterator
from contextlib import contextmanager

from nbboot.errors import InputError

CONNECT_SECONDS = 10


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Analyses within the block run on the cluster, as under joblib's Dask backend."""
    import joblib

    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            f"scheduler={address!r} needs Dask. Install it with: pip install 'nbboot[dask]'"
        ) from error
    form = "Give the address of a running Dask scheduler, such as tcp://host:8786."
    if not isinstance(address, str) or not address.strip():  # Dask would start a cluster of its own
        raise InputError(f"scheduler={address!r} is not valid. {form}")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"scheduler={address!r} cannot be reached ({error}). {form}") from error
    with client, joblib.parallel_config(backend="dask", client=client):
        yield
