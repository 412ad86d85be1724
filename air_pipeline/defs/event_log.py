"""Dagster's SQLite event log, with its connections kept open for the length of a command.

The stock class makes an engine for each event, so it compiles every statement anew, and folds the
write-ahead log into the database, with several disk flushes, as it closes.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from dagster._core.events.log import EventLogEntry
from dagster._core.storage.event_log.sqlite.sqlite_event_log import (
    INDEX_SHARD_NAME,
    SqliteEventLogStorage,
)
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS
from dagster._serdes import ConfigurableClassData
from sqlalchemy import Connection, Engine, create_engine, event


class KeptOpenEventLog(SqliteEventLogStorage):
    def __init__(self, base_dir: str, inst_data: ConfigurableClassData | None = None) -> None:
        self._engines: dict[str, Engine] = {}
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData | None, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)

    @contextmanager
    def _connect(self, shard: str) -> Iterator[Connection]:
        with self._db_lock:
            if shard not in self._engines:
                for other in self._engines.keys() - {INDEX_SHARD_NAME}:  # pruning visits thousands
                    self._engines.pop(other).dispose()
                self._engines[shard] = self._open(shard)
            with self._engines[shard].begin() as connection:
                yield connection

    def _open(self, shard: str) -> Engine:
        patience = {"timeout": SQLITE_BUSY_TIMEOUT_SECONDS}
        engine = create_engine(self.conn_string_for_shard(shard), connect_args=patience)
        # A power cut may then lose the last events, but cannot damage the database.
        event.listen(engine, "connect", lambda raw, _: raw.execute("PRAGMA synchronous = NORMAL"))
        self._initdb(engine)
        return engine

    def store_event(self, event: EventLogEntry) -> None:
        super().store_event(event)
        os.utime(self.path_for_shard(event.run_id))  # the UI follows a run by watching this file

    def dispose(self) -> None:
        for engine in self._engines.values():
            engine.dispose()
        super().dispose()
