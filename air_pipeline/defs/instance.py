"""The home's Dagster instance, which the CLI and the UI share."""

import os
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import dagster as dg
from dagster._core.instance.ref import InstanceRef
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import SQLAlchemyError

from air_pipeline.atomic import write_bytes
from air_pipeline.defs import event_log
from air_pipeline.errors import UserError
from air_pipeline.store.cluster import ANSWER_WITHIN_S, FILE, POSTGRES_VARIABLE, cluster_of
from air_pipeline.store.home import Home

SETTINGS = "dagster.yaml"
DRIVER = "postgresql+psycopg2"
ON_POSTGRES = f"""
# This file is written from ../{SETTINGS} at every start. Make changes there.
storage:
  postgres:
    postgres_url:
      env: {POSTGRES_VARIABLE}
"""

# Dagster would capture the console through a pipe, on which progress bars cannot draw.
LEAVE_THE_CONSOLE = {
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    }
}


def open_instance(home: Home) -> dg.DagsterInstance:
    with home.lock("dagster"):
        folder = dagster_home(home)
        if not (home.dagster / SETTINGS).exists():
            packaged = files("air_pipeline.defs").joinpath(SETTINGS)
            write_bytes(home.dagster / SETTINGS, packaged.read_bytes())
        if cluster_of(home):
            require_extra()
            require_postgres()
            settings = (home.dagster / SETTINGS).read_bytes()
            write_bytes(folder / SETTINGS, settings + ON_POSTGRES.encode())
        ref = InstanceRef.from_dir(str(folder), overrides=LEAVE_THE_CONSOLE)
        return dg.DagsterInstance.from_ref(_kept_open(ref))


def _kept_open(ref: InstanceRef) -> InstanceRef:
    """The same files through a quicker class, unless the user has chosen another storage."""
    storage, events = ref.storage_data, ref.event_storage_data
    if not (storage and events and storage.class_name == "DagsterSqliteStorage"):
        return ref
    ours = events._replace(module_name=event_log.__name__, class_name="KeptOpenEventLog")
    return ref._replace(storage_data=None, event_storage_data=ours)


def dagster_home(home: Home) -> Path:
    """The value of `DAGSTER_HOME` under which Dagster's own programs share the instance."""
    return home.dagster / "cluster" if cluster_of(home) else home.dagster


def require_extra() -> None:
    if not all(map(find_spec, ("dagster_dask", "dagster_postgres"))):
        raise UserError(f"{FILE} needs an extra. In a clone, run pip install '.[cluster]'")


def require_postgres() -> None:
    """No message repeats the driver's, which may quote the password of a malformed address."""
    scheme, _, rest = os.environ.get(POSTGRES_VARIABLE, "").partition("://")
    if scheme not in ("postgres", "postgresql", DRIVER):
        raise UserError(f"Set {POSTGRES_VARIABLE} to postgresql://USER:PASSWORD@HOST/DATABASE.")
    # SQLAlchemy's default driver is not the one that dagster-postgres installs.
    os.environ[POSTGRES_VARIABLE] = address = f"{DRIVER}://{rest}"
    try:
        options = {"connect_timeout": ANSWER_WITHIN_S}
        create_engine(address, poolclass=NullPool, connect_args=options).connect().close()
    except (SQLAlchemyError, ValueError):
        raise UserError(
            f"PostgreSQL does not accept the address in {POSTGRES_VARIABLE}. Check that it is "
            "running, and the user, password, host and database."
        ) from None
