"""`ui`, in a real browser."""

import os
import re
import shutil
import signal
import socket
import subprocess
import time

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from air_pipeline.defs.instance import open_instance
from air_pipeline.steps.selection import current_model_fits

pytestmark = pytest.mark.browser
SERVICES = ("DAGSTER", "MLFLOW", "REPORTS")
PATIENCE_S = 180


@pytest.fixture
def page():
    """A page that can reach this machine and nothing else."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.set_default_timeout(PATIENCE_S * 1000)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), lambda route: route.abort())
        yield page
        browser.close()


def free_ports():
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in SERVICES]
    ports = {name: held.getsockname()[1] for name, held in zip(SERVICES, sockets, strict=True)}
    for held in sockets:
        held.close()
    return ports


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


def test_materialising_in_dagster_opening_mlflow_and_stopping_everything(finished, tmp_path, page):
    project, ports = finished.copied(tmp_path), free_ports()
    environment = project.environment | {f"AIR_PIPELINE_{k}_PORT": str(v) for k, v in ports.items()}
    ui = subprocess.Popen(project.command("ui"), env=environment, stdout=subprocess.PIPE, text=True)
    try:
        announced = [ui.stdout.readline() for _ in range(1 + len(SERVICES))]
        assert sum("http://127.0.0.1:" in line for line in announced) == len(SERVICES)

        page.goto(
            f"http://127.0.0.1:{ports['DAGSTER']}/assets/sources?view=partitions&partition=demo"
        )
        page.get_by_role("button", name="Materialize").first.click()
        page.get_by_role("button", name="Launch").click()
        with open_instance(project.home) as instance:
            wait_for(lambda: [run.is_finished for run in instance.get_runs()] == [True, True])
            assert instance.get_runs()[0].is_success
        assert project.home.raw("demo").exists()

        (fit,) = current_model_fits(project.home, "town", folds=False)["stff"]
        run = f"experiments/{fit.experiment_id}/runs/{fit.run_id}"
        page.goto(f"http://127.0.0.1:{ports['MLFLOW']}/#/{run}/artifacts")
        page.get_by_text("model", exact=True).first.wait_for()
        artifact = f"get-artifact?run_uuid={fit.run_id}&path=model/MLmodel"
        assert (
            "loader_module"
            in page.request.get(f"http://127.0.0.1:{ports['MLFLOW']}/{artifact}").text()
        )
        page.goto(f"http://127.0.0.1:{ports['REPORTS']}/town/evaluation.html")
        expect(page.locator("h1")).to_have_text("Evaluation of town")

        servers = psutil.Process(ui.pid).children(recursive=True)
        listening = [
            c for p in servers if _is_alive(p) for c in p.net_connections() if c.status == "LISTEN"
        ]
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
    finally:
        os.kill(ui.pid, signal.SIGINT)
        ui.communicate(timeout=PATIENCE_S)

    assert ui.returncode == 0
    wait_for(lambda: not any(map(_is_alive, servers)))


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
