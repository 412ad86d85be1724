"""Ridge regression: the simple model that a complicated one has to beat."""

from collections.abc import Mapping

import numpy as np
from einops import rearrange
from pydantic import PositiveFloat, PositiveInt

from air_pipeline.models.contract import Forecast, Forecaster, Settings
from air_pipeline.training.recipe import Monitor
from air_pipeline.windows.inputs import Inputs
from air_pipeline.windows.scaling import MAX_LOG
from air_pipeline.windows.windows import Windows


class RidgeSettings(Settings):
    penalty: PositiveFloat = 10.0
    max_rows: PositiveInt = 500_000  # windows are thinned to about this many station-windows


class Ridge(Forecaster[RidgeSettings]):
    """Log PM2.5 at each lead, linear in the log history of the station and of the network.

    The stations share the coefficients. Each lead is fitted on its observed targets only.
    """

    settings_type = RidgeSettings
    weights: np.ndarray  # (feature, lead)

    def fit(self, training: Windows, validation: Windows, monitor: Monitor) -> None:
        task = self.context.task
        training = training.thinned(max(1, self.settings.max_rows // len(self.context.stations)))
        width = 2 * task.history + 1
        gram = np.zeros((task.horizon, width, width))
        moment = np.zeros((task.horizon, width))
        for issues in training.chunks():
            x = self._features(training.inputs(issues)).reshape(-1, width).astype(float)
            y = rearrange(self._log(training.targets(issues)), "b lead n -> lead (b n)")
            moment += np.nan_to_num(y) @ x
            gram += x.T @ x
            for lead, missing in enumerate(np.isnan(y)):  # few rows, so subtracting is cheapest
                unseen = x[missing]
                gram[lead] -= unseen.T @ unseen
        gram += self.settings.penalty * np.eye(width)
        self.weights = np.linalg.solve(gram, moment[..., None])[..., 0].T

    def predict(self, inputs: Inputs[np.ndarray]) -> Forecast:
        logs = self._features(inputs) @ self.weights + self.context.scaler.log_mean[0]
        pm25 = np.expm1(np.minimum(logs, MAX_LOG)).astype(np.float32)
        return Forecast(rearrange(pm25, "b n lead -> b lead n"))

    def state(self) -> dict[str, np.ndarray]:
        return {"weights": self.weights}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.weights = state["weights"]

    def _log(self, pm25: np.ndarray) -> np.ndarray:
        return np.log1p(pm25) - self.context.scaler.log_mean[0]

    def _features(self, inputs: Inputs[np.ndarray]) -> np.ndarray:
        """(batch, station, feature): own history, the network's, and a constant."""
        own = np.nan_to_num(self._log(inputs.past["recent"].readings[..., 0])).swapaxes(1, 2)
        network = np.broadcast_to(own.mean(axis=1, keepdims=True), own.shape)
        return np.concatenate([own, network, np.ones_like(own[..., :1])], axis=-1)
