"""The future weather that a model trains on: as good, as bad and as absent as it will be in use."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from air_pipeline.models.contract import Context
from air_pipeline.training.devices import send
from air_pipeline.variables import WEATHER_CHANNELS
from air_pipeline.windows.degrading import floors, forecast_error
from air_pipeline.windows.inputs import Inputs

OBSERVED_SHARE, MISSING_SHARE = 0.3, 0.25  # of windows; the rest get simulated forecasts
CUT_SHORT_SHARE = 0.1  # of windows, whose weather ends before the horizon does
NO_PAST_SHARE = 0.05  # of windows, whose feed is down for the past as well
# Of forecasts, which some providers and archives give without these channels.
LACKING_SHARE = {"precipitation": 0.1, "boundary_layer_height": 0.4, "cams_pm25": 0.4}


def with_mixed_weather(
    inputs: Inputs[Tensor], context: Context, rng: np.random.Generator, degrade: bool = True
) -> Inputs[Tensor]:
    """Spoil the observed future weather of a batch, differently for each window."""
    assert inputs.weather is not None
    batch, leads, _, channels = inputs.weather.shape
    luck = rng.random(batch)
    is_forecast = (luck < 1 - OBSERVED_SHARE) & degrade
    normals = rng.standard_normal((batch, leads, channels))
    error = forecast_error(normals, context.task.step_h, context.scaler.weather_std)
    error *= (is_forecast * rng.uniform(0.7, 1.3, batch))[:, None, None]

    ends = np.where(rng.random(batch) < CUT_SHORT_SHARE, rng.integers(leads, size=batch), leads)
    error[np.arange(leads) >= np.where(luck < MISSING_SHARE, 0, ends)[:, None]] = np.nan
    lacking = [LACKING_SHARE.get(name, 0) for name in WEATHER_CHANNELS]
    error += np.where(is_forecast[:, None] & (rng.random((batch, 1)) < lacking), np.nan, 0)[:, None]
    outage = np.where(luck < NO_PAST_SHARE, np.nan, 0)[:, None, None, None]

    device = inputs.weather.device

    def like(array: np.ndarray) -> Tensor:
        return send(array.astype(np.float32), device)

    past = {
        name: segment
        if segment.weather is None
        else replace(segment, weather=segment.weather + like(outage))
        for name, segment in inputs.past.items()
    }
    weather = torch.maximum(inputs.weather + like(error[:, :, None]), like(floors()))
    return replace(inputs, past=past, weather=weather, weather_is_forecast=like(is_forecast))
