"""The GPU path on a GPU: `pytest -m gpu air_pipeline_tests/training/test_gpu.py`."""

import numpy as np
import pytest
import torch

from air_pipeline.models.catalog import model_class
from air_pipeline.models.saving import load_model, save_model
from air_pipeline.training import loop
from air_pipeline.training.recipe import Monitor
from air_pipeline.training.recorder import host_waits_forbidden
from air_pipeline_tests.toy import mean_absolute_error, toy
from air_pipeline_tests.training.test_device_path import NEURAL

pytestmark = pytest.mark.gpu

STEPS = {"rounds": 2, "steps_per_round": 10}
PLAIN = {"cuda_graphs": False, "mixed_precision": False}


@pytest.fixture(autouse=True)
def _on_cuda(monkeypatch):
    if not torch.cuda.is_available():
        pytest.fail("These tests need a CUDA device.")
    monkeypatch.setenv("AIR_PIPELINE_DEVICE", "cuda")


@pytest.mark.parametrize("name", NEURAL)
def test_a_model_trained_on_a_gpu_forecasts_the_same_on_a_cpu(name, tmp_path, monkeypatch):
    monitor = Monitor(checkpoint=tmp_path / "checkpoint")
    trained = toy().fitted(name, {"training": STEPS}, monitor=monitor)
    save_model(name, trained, tmp_path)
    monkeypatch.setenv("AIR_PIPELINE_DEVICE", "cpu")

    loaded = load_model(tmp_path)

    assert (trained.device.type, loaded.device.type) == ("cuda", "cpu")
    expected = toy().forecast(trained)
    assert np.abs(toy().forecast(loaded) - expected).mean() < 0.002 * expected.mean()


@pytest.mark.parametrize("name", NEURAL)
def test_no_step_makes_the_host_wait(name):
    model = toy().model(name)
    examples, steps = toy().learning(model)[0].map(model.to_device), []
    optimiser = torch.optim.AdamW(model.module.parameters(), fused=True)
    state = loop.TrainingState(model.module, optimiser, loop.copy_weights(model.module))

    def step():
        loss = model.batch_loss(examples, examples.issues[:4], 0.5)
        steps.append(loop._step(state, loss, model.settings.training, len(steps), 10))

    step()  # CUDA's libraries set themselves up
    with host_waits_forbidden():
        step()

    assert torch.stack(steps).isfinite().all()


@pytest.mark.parametrize("name", NEURAL)
def test_graphs_and_mixed_precision_keep_the_score(name, capsys, monkeypatch):
    launches, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda g: launches.append(replay(g)))

    fast, plain = (toy().fitted(name, {"training": STEPS | more}) for more in ({}, PLAIN))

    assert "without CUDA graphs" not in capsys.readouterr().err
    assert bool(launches) == fast.is_launch_bound
    test = toy().test_windows(fast)
    share = 0.03 if model_class(name).suits_mixed_precision else 0.005
    assert mean_absolute_error(fast, test) == pytest.approx(mean_absolute_error(plain, test), share)


def test_an_interrupted_training_resumes(tmp_path):
    def stop(point):
        raise KeyboardInterrupt

    checkpoint, settings = tmp_path / "checkpoint", {"training": STEPS}
    with pytest.raises(KeyboardInterrupt):
        toy().fitted("airphynet", settings, monitor=Monitor(checkpoint=checkpoint, on_round=stop))

    resumed = toy().fitted("airphynet", settings, monitor=Monitor(checkpoint=checkpoint))

    unbroken = toy().fitted("airphynet", settings)
    np.testing.assert_allclose(toy().forecast(resumed), toy().forecast(unbroken), rtol=0.01)
