"""Telling live runs from killed ones, which would stay "started" and hold their pool slots.

A run's process holds a file lock, which the system takes back however the process ends.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

SECONDS_BETWEEN_ROUNDS = 30


@contextmanager
def attending(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    """Vouch for the run, and keep clearing up after others: it may be waiting for their slots."""
    mark = _folder(instance) / f"{run_id}.run"
    with clearing_up(instance), FileLock(mark.with_suffix(".lock")):
        mark.touch()
        try:
            yield
        finally:
            _forget(instance, mark)


@contextmanager
def clearing_up(instance: dg.DagsterInstance) -> Iterator[None]:
    """Look for killed runs now, and at intervals until the block ends."""
    ended = threading.Event()

    def make_rounds() -> None:
        while not ended.wait(SECONDS_BETWEEN_ROUNDS):
            try:
                _fail_killed_runs(instance)
            except Exception as error:  # a busy database must not end the rounds
                logging.getLogger(__name__).warning("Could not look for killed runs: %s", error)

    _fail_killed_runs(instance)
    threading.Thread(target=make_rounds, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _fail_killed_runs(instance: dg.DagsterInstance) -> None:
    """A run's mark exists only under its lock, unless its process was killed."""
    for mark in _folder(instance).glob("*.run"):
        with suppress(Timeout), FileLock(mark.with_suffix(".lock"), blocking=False):
            run = instance.get_run_by_id(mark.stem) if mark.exists() else None
            if run and not run.is_finished:
                instance.report_run_failed(run, "The process of this run was killed.")
            _forget(instance, mark)


def _forget(instance: dg.DagsterInstance, mark: Path) -> None:
    if instance.event_log_storage.supports_global_concurrency_limits:
        instance.event_log_storage.free_concurrency_slots_for_run(mark.stem)
    mark.unlink(missing_ok=True)
    with suppress(OSError):  # Windows refuses while it is held, and filelock removes it there
        mark.with_suffix(".lock").unlink()


def _folder(instance: dg.DagsterInstance) -> Path:
    return Path(instance.root_directory) / "attendance"
