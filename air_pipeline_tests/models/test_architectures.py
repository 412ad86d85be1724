"""What the published architectures promise beyond the contract: any task, and a size check."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

from air_pipeline.errors import Unsupported
from air_pipeline.graphs.adjacency import Graphs
from air_pipeline.models.catalog import model_class
from air_pipeline.models.layers import memory
from air_pipeline.networks.task import GraphSettings, Task
from air_pipeline.sources.simulation import simulated_stations
from air_pipeline.training.recipe import Monitor
from air_pipeline_tests.models.gradients import idle_parameters
from air_pipeline_tests.toy import mean_absolute_error, toy

NAMES = ["msdgnn", "lstm", "agcrn", "dgcrn", "informer", "autoformer", "crossformer", "airphynet"]
every_architecture = pytest.mark.parametrize("name", NAMES)
every_sized_model = pytest.mark.parametrize("name", [*NAMES, "stff"])


@every_architecture
@pytest.mark.parametrize(
    ("step_h", "history_h", "horizon_h"), [(1, 7, 29), (1, 31, 5), (3, 3, 3), (3, 6, 9)]
)
def test_any_history_and_horizon(name, step_h, history_h, horizon_h):
    task = Task(step_h=step_h, history_h=history_h, horizon_h=horizon_h)
    network = replace(toy(stations=3), task=task)
    model = network.fitted(name, {"training": {"steps_per_round": 1}})
    issues = network.split.test + np.arange(3)

    forecast = network.forecast(model, issues)

    assert forecast.shape == (3, task.horizon, 3)
    np.testing.assert_array_equal(network.forecast(model, issues), forecast)
    np.testing.assert_allclose(network.forecast(model, issues[1:2]), forecast[1:2], rtol=1e-4)


@every_architecture
def test_training_learns_a_few_windows(name):
    recipe = {"steps_per_round": 40, "learning_rate": 0.01, "average_decay": 0}
    model = toy().model(name, {"training": recipe})
    few = toy().learning(model)[0].thinned(4)
    untrained = mean_absolute_error(model, few)

    model.fit(few, few, Monitor())

    assert mean_absolute_error(model, few) < 0.8 * untrained


@every_architecture
def test_no_gradient_is_only_rounding_error(name):
    assert idle_parameters(toy(), name, {}) == []


@pytest.mark.parametrize("name", [name for name in NAMES if name != "airphynet"])
def test_pm25_can_be_read_alone(name):
    model = toy().fitted(name, {"co_pollutants": False})

    assert not model.needs.co_pollutants
    assert np.isfinite(toy().forecast(model)).all()


@cache
def large_context(stations):
    places = simulated_stations(stations, seed=1)
    graphs = Graphs.build(places[["latitude", "longitude"]].to_numpy(), GraphSettings())
    return replace(toy().context, stations=tuple(places["station"]), graphs=graphs, task=Task())


@pytest.mark.parametrize("name", ["msdgnn", "dgcrn", "airphynet"])
def test_a_national_network_is_refused_with_the_memory_it_would_need(name, monkeypatch):
    monkeypatch.setattr(memory, "memory_bytes", lambda _: 16e9)
    kind = model_class(name)

    with pytest.raises(Unsupported, match=r"needs about [\d,.]+ GB to train on 1,683 stations"):
        kind(kind.configure("standard"), large_context(1683), 0)


@pytest.mark.parametrize("name", ["stff", "msdgnn", "agcrn", "dgcrn", "airphynet"])
def test_graphs_that_cannot_fit_are_refused_before_they_are_built(name, monkeypatch):
    """Whatever the batch, and even to forecast."""
    monkeypatch.setattr(memory, "memory_bytes", lambda _: 16e9)
    kind = model_class(name)
    monkeypatch.setattr(kind, "build", lambda _: pytest.fail("it was built"))
    stations = tuple(map(str, range(40_000)))
    context = replace(toy().context, stations=stations, is_loaded=True)

    with pytest.raises(Unsupported, match="GB to forecast 40,000 stations"):
        kind(kind.configure("quick"), context, 0)


def test_a_machine_too_small_to_train_a_model_can_still_load_it(monkeypatch):
    monkeypatch.setattr(memory, "memory_bytes", lambda _: 1e9)
    kind, context = model_class("dgcrn"), large_context(100)
    settings = kind.configure("standard")

    with pytest.raises(Unsupported, match=r"lower training\.batch_size"):
        kind(settings, context, 0)
    assert kind(settings, replace(context, is_loaded=True), 0).state()


@every_sized_model
@pytest.mark.parametrize("stations", [6, 100])
def test_the_memory_estimate_is_near_what_a_step_keeps(name, stations):
    network = toy(stations=stations, days=14)
    kind = model_class(name)
    model = kind(kind.configure("standard"), network.context, 0)
    training = network.learning(model)[0].map(model.to_device)

    def kept_bytes(windows):
        sizes, issues = {}, training.issues[:windows]

        def record(tensor):
            sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(record, lambda tensor: tensor):
            model.loss(training.inputs(issues), training.targets(issues), 1.0)
        return sum(sizes.values())

    per_window = (kept_bytes(4) - kept_bytes(2)) / 2

    assert 0.7 < model.values_per_window() * memory.BYTES_PER_VALUE / per_window < 2


def test_a_container_limit_caps_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "CONTAINER_LIMIT", tmp_path / "memory.max")
    physical = memory.memory_bytes(torch.device("cpu"))

    for limit, expected in [("max\n", physical), ("1000000\n", 1e6)]:
        memory.CONTAINER_LIMIT.write_text(limit)
        assert memory.memory_bytes(torch.device("cpu")) == expected
