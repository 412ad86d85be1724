"""Training from recorded steps, with a tape of operations standing in for a CUDA graph."""

from itertools import count

import numpy as np
import pytest
import torch

from air_pipeline.models import neural
from air_pipeline.training.replay import MAX_GRAPHS, WARM_UP_STEPS, Replay
from air_pipeline_tests.toy import toy
from air_pipeline_tests.training.simulated_gpu import TapeRecorder


@pytest.mark.parametrize("name", ["plume", "stff", "msdgnn", "agcrn", "dgcrn", "airphynet"])
def test_a_replayed_training_ends_like_a_plain_one(name, monkeypatch):
    settings = {"training": {"steps_per_round": 7, "validation_windows": 1}}
    settings |= {"dgcrn": {"teacher_forcing": 0.8}, "msdgnn": {"blocks": 1}}.get(name, {})
    plain, recorder = toy().fitted(name, settings), TapeRecorder()
    monkeypatch.setattr(neural, "recorder_for", lambda _: recorder)

    replayed = toy().fitted(name, settings)

    assert recorder.launches > recorder.recordings > 0
    for key, weight in plain.state().items():
        np.testing.assert_allclose(replayed.state()[key], weight, atol=1e-6, err_msg=key)


def test_graphs_can_be_turned_off(monkeypatch):
    recorder = TapeRecorder()
    monkeypatch.setattr(neural, "recorder_for", lambda _: recorder)
    toy().fitted("stff", {"training": {"steps_per_round": 5, "cuda_graphs": False}})
    assert recorder.recordings == 0


@pytest.fixture
def line():
    return torch.nn.Linear(3, 1)


def test_a_replayed_loss_can_be_scaled_and_leaves_unused_weights_alone(line):
    def loss(x):
        return (x * line.weight).sum()

    replay = Replay(line, TapeRecorder())
    for _ in range(WARM_UP_STEPS + 2):
        line.zero_grad()
        (2 * replay(loss, x := torch.randn(1, 3))).backward()

    assert replay.graphs
    torch.testing.assert_close(line.weight.grad, 2 * x)
    assert line.bias.grad is None


@pytest.mark.parametrize(("fault", "reason"), [("counts", "differs"), ("waits", "synchronizing")])
def test_a_loss_that_cannot_be_recorded_is_run_as_it_is(line, capsys, fault, reason):
    calls = count(1)

    def loss(x):
        return line(x).sum() * (next(calls) if fault == "counts" else x.sum().item())

    replay = Replay(line, recorder := TapeRecorder())
    for _ in range(WARM_UP_STEPS + 3):
        replay(loss, torch.randn(3)).backward()

    assert recorder.launches == (fault == "counts")  # the comparison, and no step
    assert reason in capsys.readouterr().err


def test_old_shapes_give_up_their_graphs(line):
    def loss(x):
        return line(x).sum()

    replay = Replay(line, TapeRecorder())
    for rows in np.repeat(range(1, MAX_GRAPHS + 3), WARM_UP_STEPS + 1):
        replay(loss, torch.randn(rows, 3))

    assert [len(graph.arguments[0]) for graph in replay.graphs.values()] == [3, 4, 5, 6]
