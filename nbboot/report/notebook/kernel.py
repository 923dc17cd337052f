"""A kernel of this very Python, which takes its workers with it when it stops."""

import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from nbboot.checks.limits import address_limit
from nbboot.checks.processes import is_running

MAIL_SECRETS = ("NBBOOT_SMTP_PASSWORD", "NBBOOT_SMTP_TOKEN", "NBBOOT_SMTP_URL")
LONGEST_SOCKET_PATH = 100
GRACE_SECONDS = 2.0

_MEMORY = "memory that ran out, which fewer --n-jobs or --replicates would spare"
_CRASH = "a crash in compiled code that the model or statistic calls, such as a segmentation fault"
_EXIT = "a call that ends the process, such as os._exit"


class _Manager(AsyncKernelManager):
    opened: Any = None

    @property
    def kernel_spec(self) -> KernelSpec:
        # The user's own `python3` kernelspec may point to a Python without nbboot.
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        return KernelSpec(argv=argv, language="python", display_name="Python 3")

    def client(self, **settings: Any) -> Any:
        # papermill closes its client only if it started the kernel itself.
        self.opened = super().client(**settings)
        return self.opened


class Kernel:
    """Keeps its connection file, sockets and log in `folder`, which only the user can read."""

    def __init__(self, folder: Path) -> None:
        self.log = folder / "kernel.log"
        self.manager = _Manager(connection_file=str(folder / "kernel.json"))
        self.process: psutil.Process | None = None
        self._launched: Any = None  # the manager forgets it when the kernel dies
        sockets = folder / "ipc"
        # Anyone on the machine can listen to a TCP port, and parallel kernels race for ports.
        if os.name == "posix" and len(os.fsencode(sockets)) < LONGEST_SOCKET_PATH:
            self.manager.transport, self.manager.ip = "ipc", str(sockets)

    def start(self, statements: Iterable[str], variables: Mapping[str, str]) -> None:
        """Return at once; the kernel runs `statements` while the caller gets ready."""
        env = {k: v for k, v in {**os.environ, **variables}.items() if k not in MAIL_SECRETS}
        flags = [f"--IPKernelApp.exec_lines={statement};" for statement in statements]
        flags.append("--HistoryManager.enabled=False")
        with self.log.open("wb") as log:
            run_sync(self.manager.start_kernel)(
                extra_arguments=flags, env=env, stdout=log, stderr=subprocess.STDOUT
            )
        self._launched = self.manager.provisioner.process  # type: ignore[union-attr]
        self.process = psutil.Process(self._launched.pid)

    def explain_death(self) -> str:
        return explain_exit(self._launched.poll())

    def close_client(self) -> None:
        if self.manager.opened is not None:
            self.manager.opened.stop_channels()

    def stop(self) -> None:
        """Ask first, so that joblib's tracker outlives the workers and frees their memory."""
        if self.process is None:
            return
        family = [self.process]
        with suppress(psutil.NoSuchProcess):
            family += self.process.children(recursive=True)
        if os.name == "posix":  # the group also holds the workers of a kernel that has crashed
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGTERM)
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        while any(map(is_running, family)) and time.monotonic() < deadline:
            time.sleep(0.01)
        for member in filter(is_running, family):
            with suppress(psutil.NoSuchProcess):
                member.kill()

    def release(self) -> None:
        """Free the sockets, once the kernel has stopped and nothing talks to it."""
        if self.process is not None:
            run_sync(self.manager.shutdown_kernel)(now=True)


def explain_exit(status: int | None) -> str:
    """What a kernel's exit status suggests. A negative one is the signal that ended it."""
    if status is None:
        how, causes = "it stopped answering", [_MEMORY, _CRASH]
    elif status >= 0:
        how, causes = f"exit status {status}", [_EXIT, _CRASH, _MEMORY]
    else:
        names = {number.value: number.name for number in signal.Signals}
        how = names.get(-status, f"signal {-status}")
        from_outside = how in ("SIGKILL", "SIGTERM", "SIGXCPU")
        causes = [_MEMORY, "a limit on the job's time"] if from_outside else [_CRASH, _MEMORY]
    if (limit := address_limit()) < math.inf:
        causes.append(f"the limit of {limit / 2**30:,.1f} GiB that ulimit -v sets")
    return (
        f"The kernel died ({how}). The likely causes are {'; or '.join(causes)}. "
        "With --checkpoint, the next try keeps the fits that finish."
    )
