"""`ui`: Dagster with its daemon, MLflow and the reports, on loopback, until Ctrl-C."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from air_pipeline.addresses import DEFAULT_PORTS, HOST, address, port, port_variable
from air_pipeline.commands.output import output
from air_pipeline.defs.attendance import clearing_up
from air_pipeline.defs.environment import shared_environment
from air_pipeline.defs.instance import dagster_home, open_instance
from air_pipeline.errors import UserError
from air_pipeline.registry.artifacts import ROOT
from air_pipeline.registry.client import tracking_uri
from air_pipeline.store.cluster import cluster_of
from air_pipeline.store.home import Home

STOP_WITHIN_S = 20


def ui(home: Home) -> None:
    cluster = cluster_of(home)
    ours = [service for service in DEFAULT_PORTS if not (cluster and service == "mlflow")]
    for service in filter(_is_listening, ours):
        raise UserError(
            f"Port {port(service)} is in use. Stop what uses it, or set {port_variable(service)}."
        )
    commands = {k: v for k, v in _commands(home).items() if k in (*ours, "daemon")}
    logs = home.root / "logs"
    for folder in (logs, home.reports):
        folder.mkdir(exist_ok=True)
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)

    servers: dict[str, subprocess.Popen[bytes]] = {}
    with suppress(KeyboardInterrupt), open_instance(home) as instance, ExitStack() as cleanup:
        cleanup.enter_context(clearing_up(instance))
        cleanup.callback(_stop, servers)
        for name, command in commands.items():
            servers[name] = subprocess.Popen(
                [sys.executable, "-m", *command],
                env=_environment(home),
                cwd=logs,
                stdin=subprocess.DEVNULL,
                stdout=cleanup.enter_context((logs / f"{name}.log").open("wb")),
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        output.print(f"Starting on the home {home.root}. Ctrl-C stops everything.")
        if cluster:
            output.print(f"{'mlflow':8} {cluster.mlflow}/")
        _watch(servers, ours, logs)


def _commands(home: Home) -> dict[str, list[str]]:
    code = ["--module-name", "air_pipeline.definitions"]
    return {
        "dagster": ["dagster_webserver", *code, "--host", HOST, "--port", str(port("dagster"))],
        "daemon": ["dagster._daemon", "run", *code],
        "mlflow": [
            *("mlflow", "server", "--host", HOST, "--port", str(port("mlflow")), "--workers", "1"),
            *("--backend-store-uri", tracking_uri(home)),
            *("--default-artifact-root", ROOT, "--no-serve-artifacts"),
        ],
        "reports": ["http.server", str(port("reports")), "-b", HOST, "-d", str(home.reports)],
    }


def _environment(home: Home) -> dict[str, str]:
    return os.environ | {
        **shared_environment(home),
        "DAGSTER_HOME": str(dagster_home(home)),
        "DAGSTER_DISABLE_TELEMETRY": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # its workers take 40 s and 2 GB to start
    }


def _watch(servers: dict[str, subprocess.Popen[bytes]], starting: list[str], logs: Path) -> None:
    """Announce each interface once it answers, and return only by an exception."""
    while True:
        for name, server in servers.items():
            if server.poll() is not None:
                raise UserError(f"The {name} server stopped. See {logs / name}.log.")
        for service in list(filter(_is_listening, starting)):
            output.print(f"{service:8} {address(service)}")
            starting.remove(service)
        time.sleep(0.3)


def _is_listening(service: str) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port(service))) == 0


def _stop(servers: dict[str, subprocess.Popen[bytes]]) -> None:
    """Each server leads its own process group, which holds its workers and runs."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    deadline = time.monotonic() + STOP_WITHIN_S
    for stop in (signal.SIGTERM, signal.SIGKILL):
        for server in servers.values():
            with suppress(ProcessLookupError):
                os.killpg(server.pid, stop)
        for server in servers.values():
            with suppress(subprocess.TimeoutExpired):
                server.wait(max(1, deadline - time.monotonic()))
