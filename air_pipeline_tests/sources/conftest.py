import pandas as pd
import pytest

from air_pipeline.sources import download, snapshots
from air_pipeline.store.home import Home
from air_pipeline_tests.sources.fake_open_meteo import FakeOpenMeteo
from air_pipeline_tests.sources.loopback import Loopback


@pytest.fixture
def serve(monkeypatch):
    """Starts loopback servers. Nothing waits for long, and no real key or proxy is in reach."""
    for name in ("PAUSE_S", "BACKOFF_S", "LIMIT_WINDOW_S"):
        monkeypatch.setattr(download, name, 0)
    for name in ("OPENAQ_API_KEY", "OPEN_METEO_API_KEY", "AIR_PIPELINE_MIRROR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start():
        servers.append(Loopback())
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def server(serve):
    return serve()


class Clock:
    now = pd.Timestamp("2025-03-10 09:10Z")

    def advance(self, **span):
        self.now += pd.Timedelta(**span)


@pytest.fixture
def clock(monkeypatch):
    """The time as the live sources see it."""
    clock = Clock()
    monkeypatch.setattr(snapshots, "now", lambda: clock.now)
    return clock


@pytest.fixture
def meteo(server, clock):
    return FakeOpenMeteo(server, clock)


@pytest.fixture
def empty_home(tmp_path):
    return Home(tmp_path / "home").open()
