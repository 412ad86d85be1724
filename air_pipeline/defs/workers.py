"""One step on a Dask worker, whose process outlives the run and has no console of its own."""

import io
import logging
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import dagster as dg
from dagster._core.definitions.reconstruct import ReconstructableJob
from dagster_dask.executor import query_on_dask_worker
from distributed import get_worker

from air_pipeline import __version__
from air_pipeline.defs.instance import require_postgres
from air_pipeline.errors import UserError
from air_pipeline.progress import console
from air_pipeline.store.cluster import cluster_of
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import listing_fingerprint


@dataclass(frozen=True)
class Launcher:
    """What a worker takes over from the process that launched the run."""

    version: str
    environment: Mapping[str, str]
    topic: str  # of the Dask events that carry the console's lines back


@dataclass(frozen=True)
class Finished:
    events: Sequence[dg.DagsterEvent]
    mistake: str | None = None  # the message of a failure that the user can put right


def run_step(launcher: Launcher, **step: Any) -> Finished:
    """`step` holds the arguments of dagster-dask's own function."""
    os.environ.update(launcher.environment)
    try:
        _require_fit_worker(launcher)
    except UserError as error:
        raise UserError(f"On the worker {get_worker().address}: {error}") from None
    home = Home.locate()
    _forget_definitions(home, cluster_of(home), listing_fingerprint(home.networks))
    # The worker's own log then tells what it was doing when it died.
    logging.getLogger("distributed.worker").info("Started %s", get_worker().get_current_task())
    with _console_relayed(launcher.topic):
        events = query_on_dask_worker(dependencies=None, **step)
    failures = (event.step_failure_data.error for event in events if event.is_step_failure)
    return Finished(events, next((_mistake(error) for error in failures if error), None))


def _require_fit_worker(launcher: Launcher) -> None:
    if launcher.version != __version__:
        raise UserError(f"air-pipeline is {__version__}. Install {launcher.version} there.")
    if get_worker().state.nthreads > 1:
        raise UserError("Steps cannot share a process. Start it with --nthreads 1.")
    if not cluster_of(home := Home.locate()):
        raise UserError(f"The home {home.root} is missing. Mount it at the same path everywhere.")
    require_postgres()


@lru_cache(maxsize=1)
def _forget_definitions(*_made_from: object) -> None:
    """Whenever the arguments change, such as by a new network, the definitions load anew."""
    for name in list(sys.modules):
        if name.startswith(("air_pipeline.defs", "air_pipeline.definitions")) and name != __name__:
            del sys.modules[name]
    ReconstructableJob.get_definition.cache_clear()
    ReconstructableJob.get_repository_definition.cache_clear()


class _Relay(io.StringIO):
    """Sends lines to the launcher. Dask cannot stop a task, so a cancelled one stops here."""

    def __init__(self, topic: str) -> None:
        super().__init__()
        self._topic, self._worker = topic, get_worker()
        self._task = self._worker.state.tasks[self._worker.get_current_task()]

    def write(self, text: str) -> int:
        if text and self._task.state == "cancelled":
            raise dg.DagsterExecutionInterruptedError("The run has ended.")
        if text:
            self._worker.log_event(self._topic, text)
        return len(text)


@contextmanager
def _console_relayed(topic: str) -> Iterator[None]:
    before, console.file = console.file, _Relay(topic)
    try:
        yield
    finally:
        console.file = before


def _mistake(error: Any) -> str | None:
    """Dagster keeps only the name of an exception's class, and its message after that name."""
    raised = error.cause if error.cls_name == "DagsterExecutionStepExecutionError" else error
    if raised.cls_name in _names(UserError) | _names(OSError):
        return raised.message.partition(": ")[2].strip()
    return None


def _names(kind: type) -> set[str]:
    return {kind.__name__}.union(*map(_names, kind.__subclasses__()))
