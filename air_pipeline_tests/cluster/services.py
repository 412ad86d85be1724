"""PostgreSQL, an MLflow server and Dask, all on 127.0.0.1."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import pytest

HOST = "127.0.0.1"
PASSWORD = "correct-horse"
PATIENCE_S = 600
QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "OMP_NUM_THREADS": "1",
}


def free_port():
    with socket.create_server((HOST, 0)) as held:
        return held.getsockname()[1]


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


@dataclass
class Services:
    folder: Path  # for logs
    environment: dict[str, str]
    stack: ExitStack
    postgres: str = ""
    mlflow: str = ""
    scheduler: str = ""
    processes: dict[str, subprocess.Popen] = field(default_factory=dict)

    def start(self, name, command, port=None, stop=signal.SIGKILL, **options):
        log = self.folder / f"{name}.log"
        process = self.processes[name] = subprocess.Popen(
            list(map(str, command)),
            stdout=self.stack.enter_context(log.open("wb")),
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **{"env": self.environment | QUIET, "cwd": self.folder} | options,
        )
        self.stack.callback(_stop, process, stop)
        if port:
            wait_for(lambda: process.poll() is not None or _answers(port))
            assert process.poll() is None, log.read_text()

    def start_postgres(self):
        """It refuses to run as root."""
        programs, port = _postgres_programs(), free_port()
        data = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        options = {"cwd": data, "user": "nobody" if os.geteuid() == 0 else None}
        if options["user"]:
            shutil.chown(data, options["user"])
        (data / "password").write_text(PASSWORD)
        create = ["-D", "db", "-U", "air", "-A", "scram-sha-256", "--pwfile=password", "--no-sync"]
        subprocess.run([programs / "initdb", *create, "-E", "UTF8"], check=True, **options)
        serve = ["-D", "db", "-h", HOST, "-p", port, "-k", "", "-F"]
        self.start("postgres", [programs / "postgres", *serve], port, signal.SIGQUIT, **options)
        connect = ["-h", HOST, "-p", str(port), "-U", "air"]
        wait_for(lambda: subprocess.call([programs / "pg_isready", "-q", *connect]) == 0)
        for database in ("dagster", "mlflow"):
            command = [programs / "createdb", *connect, database]
            subprocess.run(command, env={"PGPASSWORD": PASSWORD}, check=True)
        self.postgres = f"air:{PASSWORD}@{HOST}:{port}"
        self.environment["AIR_PIPELINE_POSTGRES"] = f"postgresql://{self.postgres}/dagster"

    def start_mlflow(self):
        port = free_port()
        store = {"MLFLOW_BACKEND_STORE_URI": f"postgresql+psycopg2://{self.postgres}/mlflow"}
        command = [
            *(sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", port),
            *("--workers", 1, "--no-serve-artifacts"),
            *("--default-artifact-root", "air-pipeline:/artifacts"),
        ]
        self.start("mlflow", command, port, env=self.environment | QUIET | store)
        self.mlflow = f"http://{HOST}:{port}"

    def start_scheduler(self):
        port = free_port()
        self.start("scheduler", [*_dask("scheduler"), "--port", port], port)
        self.scheduler = f"tcp://{HOST}:{port}"

    def start_worker(self, name, *options):
        single = ["--nthreads", 1, "--name", name, "--local-directory", self.folder]
        environment = (
            self.environment | QUIET | {"AIR_PIPELINE_HOME": "", "AIR_PIPELINE_MIRROR": ""}
        )
        self.start(name, [*_dask("worker"), self.scheduler, *single, *options], env=environment)
        wait_for(lambda: "Registered to" in (self.folder / f"{name}.log").read_text())

    def listening(self):
        live = [psutil.Process(p.pid) for p in self.processes.values() if p.poll() is None]
        addresses = set()
        for process in (each for one in live for each in (one, *one.children(recursive=True))):
            with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                addresses |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
        return addresses


@contextmanager
def running(folder, environment):
    with ExitStack() as stack:
        services = Services(folder, dict(environment), stack)
        services.start_postgres()
        services.start_mlflow()
        services.start_scheduler()
        yield services


def _dask(role):
    """Each role serves a health page even without its dashboard."""
    local = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
    return [sys.executable, "-m", "dask", role, *local]


def _postgres_programs():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not found:
        pytest.fail("Install PostgreSQL, or put its initdb on PATH.")
    return Path(found).resolve().parent


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _stop(process, stop):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, stop)
    process.wait(PATIENCE_S)
