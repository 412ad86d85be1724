"""Running any model over many windows, in chunks."""

from collections.abc import Iterator

import numpy as np

from air_pipeline.errors import Unsupported
from air_pipeline.models.contract import QUANTILE_WIDTHS, QUANTILES, Forecast, Forecaster
from air_pipeline.windows.inputs import Inputs
from air_pipeline.windows.windows import Windows


def predict(model: Forecaster, inputs: Inputs[np.ndarray]) -> Forecast:
    """The model's forecast, which is finite and not negative, and whose quantiles do not cross."""
    forecast = model.predict(inputs)
    expected = (*inputs.hour.shape, len(model.context.stations))
    if forecast.pm25.shape != expected:
        raise Unsupported(f"it returned a forecast of shape {forecast.pm25.shape}, not {expected}")
    if not all(part is None or np.isfinite(part).all() for part in vars(forecast).values()):
        raise Unsupported("it returned a forecast that is not finite")
    pm25 = np.maximum(forecast.pm25, 0)
    return Forecast(pm25, _ordered(forecast.quantiles), _ordered(forecast.daily))


def predict_chunks(
    model: Forecaster, windows: Windows[np.ndarray]
) -> Iterator[tuple[np.ndarray, Forecast]]:
    """Each chunk's issue steps and its forecast."""
    for issues in windows.chunks():
        yield issues, predict(model, windows.inputs(issues))


def crps_of(forecast: Forecast, targets: np.ndarray) -> np.ndarray:
    """Each target's CRPS, NaN where it is missing. Without quantiles, it is the absolute error."""
    if forecast.quantiles is None:
        return np.abs(forecast.pm25 - targets)
    excess = targets[..., None] - forecast.quantiles
    return excess * (np.array(QUANTILES) - (excess < 0)) @ (2 * QUANTILE_WIDTHS)


def mae_and_crps(model: Forecaster, windows: Windows[np.ndarray]) -> tuple[float, float]:
    """Over every observed target of the windows."""
    sums = np.zeros(3)
    for issues, forecast in predict_chunks(model, windows):
        targets = windows.targets(issues)
        parts = np.abs(forecast.pm25 - targets), crps_of(forecast, targets), ~np.isnan(targets)
        sums += [np.nansum(part, dtype=float) for part in parts]
    return float(sums[0] / sums[2]), float(sums[1] / sums[2])


def _ordered(quantiles: np.ndarray | None) -> np.ndarray | None:
    return None if quantiles is None else np.sort(np.maximum(quantiles, 0), axis=-1)
