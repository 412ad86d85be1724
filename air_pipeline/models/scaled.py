"""Standardising as a wrapper, so that no network has to know about units."""

from dataclasses import asdict, replace
from typing import Literal

import torch
from torch import Tensor, nn

from air_pipeline.training.precision import mixed_precision, widened
from air_pipeline.windows.inputs import Inputs
from air_pipeline.windows.scaling import MAX_LOG, Scaler

Scale = Literal["linear", "log"]


class Scaled(nn.Module):
    """Gives `network` standardised inputs, and turns its output back into µg/m³.

    A reading that could not be filled becomes 0, the training mean. Missing weather stays NaN.
    """

    mean: Tensor
    std: Tensor
    log_offset: Tensor
    log_mean: Tensor
    log_std: Tensor
    weather_mean: Tensor
    weather_std: Tensor

    def __init__(self, network: nn.Module, scaler: Scaler, scale: Scale) -> None:
        super().__init__()
        self.network = network
        self.scale = scale
        self.trains_mixed = False  # scaling, losses and forecasts are in float32 either way
        for name, values in asdict(scaler).items():
            self.register_buffer(name, torch.tensor(values), persistent=False)

    def forward(self, inputs: Inputs[Tensor], *others: Tensor) -> Tensor:
        inputs = self.standardise(inputs)
        with mixed_precision(inputs.latest.device, self.trains_mixed and self.training):
            pm25 = self.network(inputs, *others)
        return self.to_concentration(widened(pm25))

    def standardise(self, inputs: Inputs[Tensor]) -> Inputs[Tensor]:
        past = {
            name: replace(
                segment,
                readings=self.to_standard(segment.readings),
                weather=self._weather(segment.weather),
            )
            for name, segment in inputs.past.items()
        }
        latest = self.to_standard(inputs.latest[..., None])[..., 0]
        return replace(inputs, past=past, latest=latest, weather=self._weather(inputs.weather))

    def to_standard(self, readings: Tensor) -> Tensor:
        """Standardise (..., pollutant) concentrations."""
        held = slice(readings.shape[-1])
        if self.scale == "linear":
            return ((readings - self.mean[held]) / self.std[held]).nan_to_num()
        logs = (readings + self.log_offset[held]).log()
        return ((logs - self.log_mean[held]) / self.log_std[held]).nan_to_num()

    def to_concentration(self, pm25: Tensor) -> Tensor:
        if self.scale == "linear":
            return pm25 * self.std[0] + self.mean[0]
        logs = pm25 * self.log_std[0] + self.log_mean[0]
        return logs.clamp(max=MAX_LOG).exp() - self.log_offset[0]

    def _weather(self, weather: Tensor | None) -> Tensor | None:
        return None if weather is None else (weather - self.weather_mean) / self.weather_std
