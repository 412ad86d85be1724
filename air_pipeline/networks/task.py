"""What is forecast for a network, and how the forecasts are evaluated."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from air_pipeline.networks.strict import Strict, UtcTime

Budget = Literal["quick", "standard", "paper"]
WeatherMode = Literal["none", "issued", "degraded", "observed"]

MAX_HOURS = 24 * 14


class Task(Strict):
    step_h: Literal[1, 2, 3, 4, 6, 8, 12] = 1
    history_h: int = Field(default=72, gt=0, le=MAX_HOURS)
    horizon_h: int = Field(default=72, gt=0, le=MAX_HOURS)
    scored_h: tuple[PositiveInt, ...] = ()
    issue_every_h: PositiveInt | None = None
    delay_h: NonNegativeInt = Field(default=0, le=MAX_HOURS)
    split: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (7.0, 1.0, 2.0)
    validation_from: UtcTime | None = None
    test_from: UtcTime | None = None
    folds: int = Field(default=4, ge=1, le=24)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        spans = {
            "history_h": [self.history_h],
            "horizon_h": [self.horizon_h],
            "scored_h": list(self.scored_h),
            "issue_every_h": [self.issue_every_h or self.step_h],
        }
        for key, hours in spans.items():
            if any(span % self.step_h for span in hours):
                raise ValueError(f"{key} must be a multiple of step_h ({self.step_h})")
        if max(self.scored_h, default=0) > self.horizon_h:
            raise ValueError(f"scored_h must not pass horizon_h ({self.horizon_h})")
        if (self.validation_from is None) != (self.test_from is None):
            raise ValueError("give both validation_from and test_from, or neither")
        if self.validation_from and self.test_from and self.validation_from >= self.test_from:
            raise ValueError("validation_from must come before test_from")
        return self

    def is_like(self, other: "Task") -> bool:
        """Whether the forecasts of the two can be compared."""
        keys = ("step_h", "horizon_h", "delay_h")
        return all(getattr(self, key) == getattr(other, key) for key in keys)

    @property
    def history(self) -> int:
        """Steps of history."""
        return self.history_h // self.step_h

    @property
    def horizon(self) -> int:
        """Steps ahead."""
        return self.horizon_h // self.step_h

    @property
    def steps_per_day(self) -> int:
        return 24 // self.step_h

    @property
    def issue_every(self) -> int:
        """Steps between the issue times of a backtest."""
        return (self.issue_every_h or self.step_h) // self.step_h

    @property
    def scored(self) -> tuple[int, ...]:
        """The scored horizons in hours. By default, each whole day and the horizon itself."""
        return tuple(sorted({*(self.scored_h or [*range(24, self.horizon_h, 24), self.horizon_h])}))


class GraphSettings(Strict):
    neighbours: int = Field(default=5, ge=1, le=64)
    radius_km: PositiveFloat = 18.0
