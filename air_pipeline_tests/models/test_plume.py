from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from air_pipeline.forecasting.rows import forecast_rows
from air_pipeline.models.plume.features import SMOOTHING_H, _running_means
from air_pipeline.models.plume.network import MAX_TOTAL_LOSS, USUAL_LOSS_PER_H
from air_pipeline.models.plume.regions import MAX_EXTENT_KM, MAX_STATIONS, Regions
from air_pipeline.models.saving import on_stations
from air_pipeline.models.studies import STUDIES
from air_pipeline.networks.task import Task
from air_pipeline.training.recipe import Monitor
from air_pipeline_tests.toy import mean_absolute_error, toy

NETWORK = toy(days=150)


@cache
def trained():
    return NETWORK.fitted("plume", {"training": {"steps_per_round": 200, "batch_size": 32}})


def test_better_weather_gives_better_forecasts():
    none, degraded, observed = (
        mean_absolute_error(trained(), NETWORK.test_windows(trained(), weather_mode=mode))
        for mode in ("none", "degraded", "observed")
    )
    persistence = NETWORK.fitted("persistence")
    assert observed < degraded < 0.85 * none
    assert none < 1.05 * mean_absolute_error(persistence, NETWORK.test_windows(persistence))


@pytest.mark.parametrize(
    ("days", "regions", "asked", "expected"),
    [(20, 1, 600, 120), (20, 4, 600, 240), (100, 1, 500, 500), (2, 1, 600, 40), (2, 1, 5, 5)],
)
def test_a_short_record_gets_fewer_steps(days, regions, asked, expected):
    model = NETWORK.model("plume", {"training": {"steps_per_round": asked}})
    model.regions = Regions.of(np.array([[30.0, 10.0 * n] for n in range(regions)]))
    training = NETWORK.learning(model)[0]
    training = replace(training, issues=training.issues[: days * NETWORK.task.steps_per_day])
    assert model.recipe_for(training).steps_per_round == expected


def test_the_fit_takes_the_fewer_steps():
    rounds, settings = [], {"training_steps_per_day": 1, "training": {"steps_per_round": 600}}
    toy().fitted("plume", settings, monitor=Monitor(on_round=rounds.append))
    assert [point.step for point in rounds] == [40]


def test_it_forecasts_nearly_as_well_when_the_whole_weather_feed_is_down():
    down = NETWORK.without_weather()
    errors = [mean_absolute_error(trained(), n.test_windows(trained())) for n in (down, NETWORK)]
    assert errors[0] < 1.25 * errors[1]


def test_its_own_quantiles_never_cross():
    windows = NETWORK.test_windows(trained(), weather_mode="degraded")
    forecast = trained().predict(windows.inputs(windows.issues))
    assert (np.diff(forecast.quantiles) > 0).all()
    assert (np.diff(forecast.daily) > 0).all()


def test_a_station_added_after_training_is_forecast_as_well_as_the_others():
    before = replace(NETWORK, stations=NETWORK.stations.head(5))
    model = before.fitted("plume", {"training": {"steps_per_round": 100, "batch_size": 32}})
    model = on_stations(model, NETWORK.layout.stations, NETWORK.layout.graphs)

    windows = NETWORK.test_windows(model, weather_mode="observed")
    targets = windows.targets(windows.issues)
    error = np.abs(NETWORK.forecast(model, weather_mode="observed") - targets)
    relative = np.nanmean(error, axis=(0, 1)) / np.nanmean(targets, axis=(0, 1))
    assert relative[5] < 1.2 * relative[:5].mean()


def test_the_closed_form_is_the_mass_balance_step_by_step():
    network = toy().model("plume").network
    torch.manual_seed(0)
    latest, loss, log_gain = torch.randn(3, 5), torch.randn(2, 3, 8, 1), torch.randn(2, 3, 8, 5)
    limit = MAX_TOTAL_LOSS / 72
    rate = limit * torch.sigmoid(2 * loss + torch.logit(torch.tensor(USUAL_LOSS_PER_H / limit)))
    gain = (1 - np.exp(-3 * USUAL_LOSS_PER_H)) * log_gain.exp()

    mass, expected = latest.exp(), []
    for lead in range(8):
        mass = torch.exp(-3 * rate[:, :, lead]) * mass + gain[:, :, lead]
        expected.append(mass.log())
    torch.testing.assert_close(network._balance(latest, loss, log_gain), torch.stack(expected, 2))


def test_running_means_look_only_the_way_that_they_should_and_skip_gaps():
    series = torch.tensor([0, torch.nan, 0, 0, 1, 1, torch.nan, 1])[None, :, None]
    back, on, both = (mean[0, :, 0] for mean in _running_means(series, leads=5, step_h=3))
    kept = np.exp(-3 / SMOOTHING_H[1][1])
    rest = kept + kept**2 + kept**4

    assert back[0] == 0
    assert on[0] == pytest.approx(rest / (1 + rest))
    assert on[1] == pytest.approx(1)
    assert 0 < both[0] < both[1] < 1
    assert all(mean.isnan().tolist() == [0, 0, 0, 1, 0] for mean in (back, on, both))


@pytest.mark.parametrize(
    ("part", "modes"),
    [
        ("force_exact", {"observed"}),
        ("emissions", {"degraded", "observed"}),
        ("regression", {"none", "degraded", "observed"}),
    ],
)
def test_a_part_acts_only_with_the_weather_that_it_is_for(part, modes):
    model = toy().fitted("plume")
    before = {m: toy().forecast(model, weather_mode=m) for m in ("none", "degraded", "observed")}
    getattr(model.network, part).weight.data += 0.1
    changed = {m for m, old in before.items() if (toy().forecast(model, None, m) != old).any()}
    assert changed == modes


@given(st.integers(1, 400), st.sampled_from([0, 0.2, 3, 40]), st.sampled_from([0, 179]))
def test_regions_are_small_and_hold_each_station_once(count, degrees, longitude):
    places = np.random.default_rng(count).uniform(-degrees, degrees, (count, 2))
    places[:, 1] = (places[:, 1] + longitude + 180) % 360 - 180
    regions = Regions.of(places)

    assert sorted(np.concatenate(regions.members)) == list(range(count))
    assert max(map(len, regions.members)) <= MAX_STATIONS
    assert np.abs(regions.places_km).max() <= MAX_EXTENT_KM


def test_a_region_is_forecast_the_same_beside_others_as_alone():
    wide = toy(stations=12)
    shifted = wide.stations["latitude"] + np.array([0, 5, 10, 10] * 3)
    wide = replace(wide, stations=wide.stations.assign(latitude=shifted), weather=None)
    model = wide.fitted("plume")
    inputs = wide.test_windows(model).inputs(np.array([200, 210]))
    assert sorted(map(len, model.regions.members)) == [3, 3, 6]

    for region in model.regions.members:
        graphs = replace(wide.layout.graphs, coordinates=wide.layout.graphs.coordinates[region])
        alone = on_stations(model, tuple(map(str, region)), graphs)
        np.testing.assert_allclose(
            alone.predict(inputs.by_region(region[None])).quantiles,
            model.predict(inputs).quantiles[:, :, region],
            rtol=1e-3,
        )


@pytest.mark.parametrize(
    "task",
    [
        Task(history_h=32, horizon_h=32),
        Task(history_h=6, horizon_h=5),
        Task(step_h=12, horizon_h=48),
    ],
    ids=["hourly", "short", "coarse"],
)
def test_it_takes_any_task(task):
    network = replace(toy(), task=task)
    model = network.fitted("plume")
    windows = network.test_windows(model, weather_mode="degraded")
    rows = next(forecast_rows(model, windows, 50, {}))
    assert rows.steps.to_pandas().notna().all(axis=None)
    assert len(rows.days) * task.horizon == len(rows.steps) * (task.horizon_h // 24)


@pytest.mark.parametrize("label", STUDIES["plume"].ablations)
def test_each_ablation_changes_the_forecast(label):
    variant = toy().fitted("plume", STUDIES["plume"].ablations[label])
    full = toy().fitted("plume")
    assert not np.allclose(*(toy().forecast(m, weather_mode="observed") for m in (variant, full)))
