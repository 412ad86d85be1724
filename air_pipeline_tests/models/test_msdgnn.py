from dataclasses import replace

import numpy as np
import pytest
import torch

from air_pipeline.errors import Unsupported, UserError
from air_pipeline.models.layers.adjacency import row_normalised
from air_pipeline.models.layers.chebyshev import (
    ChebyshevConvolution,
    chebyshev_terms,
    scaled_laplacian,
)
from air_pipeline.models.layers.time_convolution import TimeConvolution
from air_pipeline.models.msdgnn import attention
from air_pipeline.models.msdgnn.attention import SpatioTemporalAttention, StationAttention
from air_pipeline.models.msdgnn.forecaster import Msdgnn
from air_pipeline.models.msdgnn.graph import HybridGraph
from air_pipeline.models.msdgnn.grouping import StationGrouping
from air_pipeline.models.msdgnn.segments import segments
from air_pipeline.models.msdgnn.settings import MsdgnnSettings
from air_pipeline.networks.task import Task
from air_pipeline_tests.models import literal_msdgnn as literal
from air_pipeline_tests.models.batched_msdgnn import BatchedMsdgnn
from air_pipeline_tests.models.gradients import idle_parameters
from air_pipeline_tests.models.planted_groups import PLANTED, before_and_after
from air_pipeline_tests.toy import toy

STATIONS, STEPS, CHANNELS = 4, 5, 3
# A chain of three stations, and an isolated one.
GEOGRAPHICAL = torch.tensor([[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]]).double()
SWITCHES = ["multi_head_attention", "adaptive_graph", "grouping", "calendar", "periodic_branches"]


@pytest.fixture
def x():
    torch.manual_seed(0)
    return torch.randn(2, STATIONS, STEPS, CHANNELS).double()


def disturbed(module):
    """In double precision, and with no parameter left at a special value such as 0 or 1."""
    for weight in module.cpu().double().parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return module


def assert_same(batched, windows):
    torch.testing.assert_close(batched, torch.stack(list(windows)))


def stations_first(module, x, *others):
    return module(x.transpose(0, 1).contiguous(), *others).transpose(0, 1)


@pytest.mark.parametrize("narrow", [0, attention.NARROW])
def test_multi_head_attention_equals_its_equation(x, narrow, monkeypatch):
    monkeypatch.setattr(attention, "NARROW", narrow)
    module = disturbed(StationAttention(CHANNELS, width=8, heads=4))
    assert_same(
        stations_first(module, x), (literal.station_attention(module, window) for window in x)
    )


def test_temporal_and_spatial_attention_equal_their_equations(x):
    module = disturbed(SpatioTemporalAttention(STATIONS, STEPS, CHANNELS))
    scores = module(x.transpose(0, 1))
    assert_same(scores, (literal.spatio_temporal_attention(module, window) for window in x))


@pytest.mark.parametrize(("layers", "groups", "timed"), [(2, 3, True), (1, 1, True), (3, 2, False)])
def test_grouping_equals_its_equations(x, layers, groups, timed):
    module = disturbed(StationGrouping(CHANNELS, 6, layers, timed))
    calendar = torch.randn(len(x), STEPS, 6).double()
    s = torch.randn(STATIONS, groups).double().softmax(dim=1)
    assert_same(
        stations_first(module, x, calendar, s, row_normalised(GEOGRAPHICAL)),
        (literal.grouping(module, x[b], calendar[b], s, GEOGRAPHICAL) for b in range(len(x))),
    )


def test_the_hybrid_graph_and_its_polynomials_equal_their_equations():
    module = disturbed(HybridGraph(STATIONS, 3))
    torch.testing.assert_close(module(GEOGRAPHICAL), literal.hybrid_graph(module, GEOGRAPHICAL))
    for adjacency in (GEOGRAPHICAL, module(GEOGRAPHICAL)):
        terms = chebyshev_terms(scaled_laplacian(adjacency), 3)
        torch.testing.assert_close(terms, literal.chebyshev_terms(adjacency))


@pytest.mark.parametrize("filters", [2, CHANNELS, 7])
def test_graph_convolution_equals_its_equation(x, filters):
    module = disturbed(ChebyshevConvolution(CHANNELS, filters, 3))
    terms = torch.randn(len(x), 3, STATIONS, STATIONS).double()
    assert_same(
        module(x, terms), (literal.graph_convolution(module, x[b], terms[b]) for b in range(len(x)))
    )


def test_time_convolution_equals_its_equation(x):
    module = disturbed(TimeConvolution(CHANNELS, 4))
    assert_same(module(x), (literal.time_convolution(module, window) for window in x))


def test_the_network_and_its_batched_reference_equal_the_loops_in_outputs_and_gradients():
    network = replace(toy(stations=3), task=Task(step_h=6, history_h=24, horizon_h=18))
    model = network.model("msdgnn")
    training = network.learning(model)[0].map(torch.as_tensor)
    inputs = model.module.cpu().standardise(training.inputs(training.issues[[0, 9]]))
    inputs, module = inputs.map(torch.Tensor.double), disturbed(model.module.network)

    looped = torch.stack([literal.network(module, inputs, window) for window in range(2)])
    results = [
        (output, torch.autograd.grad(output.square().sum(), [*module.parameters()]))
        for output in (looped, module(inputs), BatchedMsdgnn(module)(inputs))
    ]

    torch.testing.assert_close(results[1], results[0])
    torch.testing.assert_close(results[2], results[0])


@pytest.mark.parametrize(
    ("step_h", "horizon_h", "days_back", "weeks_back"),
    [(1, 24, 1, 1), (1, 32, 2, 1), (3, 72, 3, 1), (3, 192, 8, 2)],
)
def test_periodic_segments_are_the_nearest_whole_copies_of_the_target_hours(
    step_h, horizon_h, days_back, weeks_back
):
    task = Task(step_h=step_h, horizon_h=horizon_h)
    steps = segments(task, MsdgnnSettings(days=2))
    target = np.arange(0, horizon_h, step_h)

    daily = [*target - 24 * (days_back + 1), *target - 24 * days_back]
    assert [step * step_h for step in steps["daily"]] == daily
    assert [step * step_h for step in steps["weekly"]] == list(target - 168 * weeks_back)
    assert max(map(max, steps.values())) < 0


@pytest.mark.parametrize(
    "variant",
    [
        *({switch: False} for switch in SWITCHES),
        dict.fromkeys(SWITCHES, False),
        {"layers": 1, "groups": 1},
        {"layers": 3, "groups": 6},
        {"days": 2, "weeks": 2},
    ],
    ids=str,
)
def test_each_variant_is_another_network_with_no_idle_parameter(variant):
    def size(overrides):
        return sum(
            weight.numel() for weight in toy().model("msdgnn", overrides).module.parameters()
        )

    assert size(variant) != size({})
    assert idle_parameters(toy(), "msdgnn", variant) == []


@pytest.mark.parametrize("groups", [1, 4])
def test_station_groups_are_probabilities(groups):
    assignment = toy().fitted("msdgnn", {"groups": groups}).station_groups()

    assert assignment.shape == (6, groups)
    np.testing.assert_allclose(assignment.sum(axis=1), 1, rtol=1e-6)


def test_planted_groups_are_recovered():
    before, after = before_and_after({"periodic_branches": False}, seed=42)
    assert before <= len(PLANTED) / 2
    assert after >= len(PLANTED) - 1


def test_there_are_no_groups_without_grouping():
    assert toy().model("msdgnn", {"grouping": False}).station_groups() is None


def test_a_record_shorter_than_the_weekly_branch_is_told_how_much_it_needs():
    with pytest.raises(Unsupported, match=r"looks 168 h back, so it needs at least \d+ days"):
        toy(days=11).fitted("msdgnn")


def test_heads_must_divide_the_width():
    with pytest.raises(UserError, match=r"heads \(4\) must divide"):
        Msdgnn.configure("standard", {"hidden": 10})


def test_the_paper_budget_keeps_the_published_settings():
    settings = Msdgnn.configure("paper")
    recipe = settings.training

    assert (settings.hidden, settings.filters, settings.layers, settings.groups) == (32, 64, 2, 3)
    assert (recipe.loss, recipe.learning_rate, recipe.batch_size) == ("mse", 1e-3, 32)
    assert (settings.scale, settings.assignment_rate) == ("linear", 1)
