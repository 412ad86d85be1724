"""Models saved by a released version still load, and still forecast as they did.

Each folder holds a small model fitted on the simulated toy network. Never write them again: a
change that breaks one needs a migration.
"""

from pathlib import Path

import numpy as np
import pytest

from air_pipeline.models.saving import load_model, save_model
from air_pipeline_tests.toy import toy

HERE = Path(__file__).parent
SAVED = sorted(HERE.glob("format_*/*/model.json"))


@pytest.mark.parametrize("header", SAVED, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_a_stored_model_loads(header):
    model = load_model(header.parent)  # which checks its reference forecast
    assert np.isfinite(toy(stations=3).forecast(model)).all()


def test_a_migrated_model_is_the_same_when_it_is_saved_again(tmp_path):
    old = load_model(HERE / "format_1" / "plume")
    save_model("plume", old, tmp_path)
    again = load_model(tmp_path)
    assert again.settings == old.settings
    np.testing.assert_array_equal(*(toy(stations=3).forecast(model) for model in (old, again)))
