"""`nbboot batch`: many runs at once, each in its own kernel, with a front page."""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, chdir
from pathlib import Path

import joblib

from nbboot.errors import InputError
from nbboot.report import mail, production
from nbboot.report.batch import index as batch_index
from nbboot.report.batch.file import INDEX, Job, blamed_on, read_jobs
from nbboot.report.batch.index import Row
from nbboot.report.batch.ledger import Ledger, fingerprint
from nbboot.report.destination import Destination, save_export, spare
from nbboot.report.mail.settings import parse_recipients
from nbboot.report.notebook.execution import WAKE_SECONDS, Executed, Execution
from nbboot.results.storage import load
from nbboot.words.language import speaking
from nbboot.words.messages import say

MOST_AT_ONCE = 8  # by default; each kernel takes a few hundred megabytes

Tell = Callable[[str], None]


def run_batch(
    file: Path, folder: Path, at_once: int | None, tell: Tell, language: str | None = None
) -> list[Row]:
    """Bad options raise before anything runs. Any later failure is only that run's."""
    folder = folder.expanduser().resolve()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"output={str(folder)!r} is a file. Give a folder.")
    jobs, file = read_jobs(file.expanduser(), folder, language), file.expanduser().absolute()
    spoken = {job.run.language for job in jobs}
    of_index = language or (spoken.pop() if len(spoken) == 1 else None)
    with chdir(file.parent), speaking(of_index):  # paths and modules are found from the batch file
        _check(jobs, file, folder)
        folder.mkdir(parents=True, exist_ok=True)
        batch = _Batch(jobs, folder, tell)
        cores = joblib.cpu_count()
        width = joblib.effective_n_jobs(at_once) if at_once else min(cores, MOST_AT_ONCE)
        try:
            batch.work(width, cores)
        finally:
            batch_index.write(folder, file.stem, list(batch.rows.values()))
    return list(batch.rows.values())


def _check(jobs: list[Job], file: Path, folder: Path) -> None:
    batch_index.check(folder)
    written: list[Path] = []
    owners = {str((folder / f"{INDEX}.html").resolve()).casefold(): "the index"}
    for job in jobs:
        with blamed_on(f"run {job.label!r}"):
            production.check_options(job.run)
            drafts = [Path(job.run.eml).expanduser()] if job.run.eml else []
            outputs = [*Destination.of(job.run).files, *drafts]
            written += outputs
            for output in outputs:
                owner = owners.setdefault(str(output.resolve()).casefold(), job.label)
                if owner != job.label:
                    raise InputError(
                        f"{output.name!r} is also written by {owner}. Give each run its own file."
                    )
    inputs = {file, *(path for job in jobs for path in production.inputs_of(job.run))}
    spare(written, inputs, "name or output")


class _Batch:
    def __init__(self, jobs: list[Job], folder: Path, tell: Tell) -> None:
        self.jobs, self.tell = jobs, tell
        self.ledger = Ledger(folder)
        self.rows = {job.label: Row(job) for job in jobs}
        self.fingerprints: dict[str, str] = {}

    def work(self, width: int, cores: int) -> None:
        waiting = deque(job for job in self.jobs if self._needs_running(job))
        width = min(width, len(waiting))
        share = max(1, cores // width) if width > 1 else None
        running: dict[Future[Executed], tuple[Job, Execution]] = {}
        with ExitStack() as kernels:
            while waiting or running:
                while waiting and len(running) < width:
                    job = waiting.popleft()
                    self.tell(f"{job.label}: running")
                    self.fingerprints[job.label] = fingerprint(job.run)
                    execution = Execution(job.run, quiet=True, cores=share)
                    kernels.callback(execution.close)
                    execution.begin()
                    running[execution.future] = job, execution
                for future in wait(running, WAKE_SECONDS, FIRST_COMPLETED).done:
                    self._finish(*running.pop(future))

    def _needs_running(self, job: Job) -> bool:
        if self.ledger.is_current(job.label, job.run):
            destination = Destination.of(job.run)
            for file in destination.files:  # the table may have been closed to others since
                destination.readers(file).confine(file)
            self._deliver(job, "unchanged")
            return False
        try:
            production.check_table(job.run)
            production.check_files(job.run)
        except Exception as error:  # whatever is wrong with one table, the others still run
            self._fail(job, error)
            return False
        return True

    def _finish(self, job: Job, execution: Execution) -> None:
        try:
            executed = execution.future.result()
            record = batch_index.record(production.publish(job.run, executed))
        except Exception as error:
            self._fail(job, error)
            return
        finally:
            execution.close()
        self.ledger.finished(job, self.fingerprints[job.label], executed.own_code, record)
        self._deliver(job, "done")

    def _fail(self, job: Job, error: Exception) -> None:
        details = getattr(error, "details", "")
        self.tell(f"{job.label}: failed. {error}{os.linesep if details else ''}{details}")
        self.rows[job.label] = Row(job, "failed", problem=batch_index.problem(error, job))

    def _deliver(self, job: Job, status: str) -> None:
        if job.run.export:
            try:
                save_export(load(Destination.of(job.run).result), job.run, self.tell)
            except Exception as error:
                self._fail(job, error)
                return
        self.tell(f"{job.label}: {status}")
        record = self.ledger.record(job.label)
        self.rows[job.label] = Row(job, status, record)
        try:
            self._mail(job)
        except (mail.MailError, InputError, OSError) as error:
            self.ledger.mailed(job.label, getattr(error, "delivered", ()))
            self.tell(f"{job.label}: {error}")
            problem = say("The mail did not reach everyone. Run the batch again to retry.")
            self.rows[job.label] = Row(job, status, record, problem)

    def _mail(self, job: Job) -> None:
        run, page = job.run, Destination.of(job.run).page
        if run.eml:  # a draft goes to nobody, so it is simply kept up to date
            mail.send(page, run.email, eml=run.eml)
        elif run.email:
            everyone = {to.addr_spec: str(to) for to in parse_recipients(run.email)}
            if due := self.ledger.unmailed(job.label, everyone):
                mail.send(page, [everyone[address] for address in due])
                self.ledger.mailed(job.label, due)
                self.tell(f"{job.label}: mailed to {', '.join(due)}")
