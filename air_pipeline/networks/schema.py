"""The network file: stations, their sources and time zone, and one task."""

from collections import Counter
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import Field, PositiveFloat, field_validator

from air_pipeline.networks.operation import Operation, Scheme, Zone, usual_scheme
from air_pipeline.networks.sources import ReadingsConfig, Sources, WeatherConfig
from air_pipeline.networks.strict import Strict
from air_pipeline.networks.task import GraphSettings, Task

NAME_PATTERN = r"[a-z0-9][a-z0-9_-]{0,62}"
DEFAULT_MODELS = ("ridge", "plume")


class Station(Strict):
    id: str = Field(min_length=1)
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    name: str = ""


class Network(Strict):
    name: str = Field(pattern=f"^{NAME_PATTERN}$")  # the file's name, not one of its keys
    title: str = ""
    credit: str = ""
    timezone: str
    exceedance_ugm3: PositiveFloat = 35.0
    index: Scheme | None = None  # by default, that of the time zone's part of the world
    models: tuple[str, ...] = DEFAULT_MODELS
    benchmark: bool = False  # its record is frozen, so it has no schedule
    stations: tuple[Station, ...] = ()  # if empty, the source of the readings lists them
    readings: ReadingsConfig
    weather: WeatherConfig | None = None
    mirror: Sources = Sources()  # sources that stand in when a mirror is used
    task: Task = Task()
    graph: GraphSettings = GraphSettings()
    zones: tuple[Zone, ...] = ()
    operation: Operation = Operation()
    settings: dict[str, dict[str, Any]] = Field(default_factory=dict)  # by model

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone name such as Asia/Kolkata") from None
        return name

    @field_validator("stations", "zones")
    @classmethod
    def _are_distinct(cls, listed: tuple[Station | Zone, ...]) -> tuple[Station | Zone, ...]:
        keys = Counter(item.id if isinstance(item, Station) else item.name for item in listed)
        if repeated := [key for key, times in keys.items() if times > 1]:
            raise ValueError(f"listed more than once: {', '.join(repeated)}")
        return listed

    @property
    def scheme(self) -> Scheme:
        return self.index or usual_scheme(self.timezone)

    @property
    def nightly_models(self) -> tuple[str, ...]:
        return self.operation.models or (("plume",) if "plume" in self.models else self.models)

    @property
    def is_simulated(self) -> bool:
        return self.readings.source == "simulated"

    @property
    def label(self) -> str:
        """The name for any output that a person reads."""
        return f"{self.name} (simulated)" if self.is_simulated else self.name
