"""The parts of the GPU path that a CPU can check."""

import tempfile
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from air_pipeline.models import neural, weather_mix
from air_pipeline.models.catalog import BUILT_IN, model_class
from air_pipeline.training import devices
from air_pipeline.training.devices import free_card
from air_pipeline.training.loop import train
from air_pipeline.training.recipe import Monitor, Recipe
from air_pipeline.windows.days import weighted_days
from air_pipeline_tests.toy import toy
from air_pipeline_tests.training.simulated_gpu import host_waits

NEURAL = [name for name in BUILT_IN if issubclass(model_class(name), neural.NeuralForecaster)]


def waits_in_a_step(name, monkeypatch):
    """The meta device stands in for a GPU. What `send` carries there does not wait."""

    def send(array, device):
        return torch.empty(array.shape, dtype=torch.as_tensor(array).dtype, device=device)

    monkeypatch.setenv("AIR_PIPELINE_DEVICE", "meta")
    monkeypatch.setattr(neural, "send", send)
    monkeypatch.setattr(weather_mix, "send", send)
    model = toy().model(name, {"blocks": 1} if name == "msdgnn" else {})
    examples = toy().learning(model)[0].map(model.to_device)
    model.batch_loss(examples, examples.issues[:4], 0.1)  # constants are sent once
    with host_waits("meta") as waits:
        model.batch_loss(examples, examples.issues[:4], 0.1).backward()
    return waits


@pytest.mark.parametrize("name", NEURAL)
def test_no_step_makes_the_host_wait(name, monkeypatch):
    assert waits_in_a_step(name, monkeypatch) == []


@pytest.mark.parametrize(
    "work",
    [
        lambda x: x[[0, 1]],
        lambda x: x[np.arange(2)],
        lambda x: torch.ones(3).to(x),
        lambda x: x.new_tensor([1]),
    ],
    ids=["list", "array", "copy", "values"],
)
def test_a_wait_would_be_noticed(work):
    with host_waits("meta") as waits:
        work(torch.empty(3, device="meta"))
    assert waits


def test_daily_means_do_not_make_the_host_wait():
    with host_waits("meta") as waits:
        weighted_days(torch.empty(2, 1, 8, device="meta"), torch.empty(2, 8, 3, device="meta"))
    assert waits == []


def test_the_loop_reads_numbers_back_only_when_a_round_ends():
    def waits(steps):
        module, recipe = torch.nn.Linear(1, 1), Recipe(rounds=2, steps_per_round=steps)
        with host_waits("cpu") as waits:
            train(module, np.arange(9), lambda *_: module.bias.sum(), float, recipe, 0, Monitor())
        return len(waits)

    assert waits(steps=1) == waits(steps=5) > 0


@pytest.mark.parametrize("name", [n for n in NEURAL if model_class(n).suits_mixed_precision])
def test_mixed_precision_changes_a_gradient_little_and_a_forecast_not_at_all(name):
    model = toy().model(name)
    examples = toy().learning(model)[0].map(model.to_device)

    def results(is_mixed):
        model.module.train().trains_mixed = is_mixed
        torch.manual_seed(0)
        loss = model.batch_loss(examples, examples.issues[::20], 1.0)
        gradients = torch.autograd.grad(loss, [*model.module.parameters()])
        forecast = toy().forecast(model, [toy().split.test])
        return loss, torch.cat([gradient.flatten() for gradient in gradients]), forecast

    (loss, gradient, forecast), (mixed_loss, mixed_gradient, mixed_forecast) = map(
        results, (False, True)
    )

    assert mixed_loss.dtype == torch.float32
    assert 0 < abs(mixed_loss - loss) < 0.02 * loss
    assert torch.cosine_similarity(gradient, mixed_gradient, dim=0) > 0.95
    np.testing.assert_array_equal(mixed_forecast, forecast)


@pytest.fixture
def cards(monkeypatch, tmp_path):
    """The UUIDs of the cards that torch sees."""
    uuids = ["a", "b"]
    monkeypatch.delenv("AIR_PIPELINE_DEVICE")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(devices, "SECONDS_BETWEEN_TRIES", 0.01)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(uuids))
    monkeypatch.setattr(
        torch.cuda, "get_device_properties", lambda i: SimpleNamespace(uuid=uuids[i])
    )
    return uuids


def test_trainings_take_a_card_each_and_a_third_waits_for_one(cards, capsys):
    taken = []

    def third():
        with free_card("third") as card:
            taken.append(card.index)

    waiting = threading.Thread(target=third)
    with free_card("first") as first:
        with free_card("second") as second:
            waiting.start()
            waiting.join(0.3)
            assert (first.index, second.index, taken) == (0, 1, [])
        waiting.join(10)

    assert taken == [1]
    assert capsys.readouterr().err.count("third: waiting for a free GPU") == 1


def test_a_card_is_known_whatever_its_number(cards):
    with free_card("first"):
        cards.reverse()
        with free_card("second") as second:
            assert cards[second.index] == "b"


def test_a_named_card_is_the_only_one_taken(cards, monkeypatch):
    monkeypatch.setenv("AIR_PIPELINE_DEVICE", "cuda:1")
    with free_card("only") as card:
        assert card.index == 1


def test_building_and_forecasting_take_no_card(monkeypatch):
    asked = []
    monkeypatch.setattr(neural, "own_card", lambda *given: asked.append(given))
    toy().forecast(toy().model("stff"), [toy().split.test])
    assert asked == []
