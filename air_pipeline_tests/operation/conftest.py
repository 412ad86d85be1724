import shutil

import pytest

from air_pipeline_tests.operation.village import Village, day


@pytest.fixture(scope="session")
def _first_night(tmp_path_factory):
    village = Village.create(tmp_path_factory.mktemp("village") / "home")
    assert village.night(day(80))["action"] == "promoted"
    return village


@pytest.fixture
def village(_first_night, tmp_path):
    """A copy of a home after one night, on day 80, which made version 1 the champion."""
    return Village(shutil.copytree(_first_night.root, tmp_path / "home"))
