import pytest

from air_pipeline.networks.schema import Network
from air_pipeline.sources.catalog import open_source
from air_pipeline_tests.sources.fake_openaq import KEY, FakeOpenAq
from air_pipeline_tests.sources.openaq.delhi import local


@pytest.fixture
def openaq(serve, clock, monkeypatch):
    monkeypatch.setenv("OPENAQ_API_KEY", KEY)
    fake = FakeOpenAq(serve(), serve(), clock)
    fake.site(1)
    fake.report(10, local("10T13:00"), 30, 40)
    return fake


@pytest.fixture
def make(openaq, empty_home):
    def make(stations=(), **keys):
        readings = {
            "source": "openaq",
            "bbox": [77, 28, 78, 29],
            "url": f"{openaq.api.url}/v3",
            "archive_url": openaq.bucket.url,
        } | keys
        network = Network(
            name="delhi", timezone="Asia/Kolkata", readings=readings, stations=stations
        )
        return open_source(network.readings, network, empty_home.raw("delhi"))

    return make


@pytest.fixture
def source(make):
    return make()
