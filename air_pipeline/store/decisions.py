"""The promotion history: every decision about who is champion, kept for good."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import AwareDatetime, BaseModel, Field

from air_pipeline.atomic import write_json
from air_pipeline.store.home import Home

Action = Literal["promoted", "kept", "rolled back", "pinned", "unpinned"]


class Decision(BaseModel, frozen=True):
    network: str
    time: AwareDatetime  # up to which the readings had a say in it; for a user's, when it was made
    made: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    decided_by: Literal["run", "night", "user"]
    action: Action
    champion: int  # afterwards
    previous: int | None = None
    challenger: int | None = None
    reason: str
    fault: str = ""  # why the night's training failed
    is_replay: bool = False  # of a night before the real champion's time, whose alias stays
    # The night's evidence, from the holdout. Errors are in µg/m³.
    weather_mode: str | None = None
    issue_days: int | None = None
    challenger_crps: float | None = None
    champion_crps: float | None = None
    challenger_mae: float | None = None
    champion_mae: float | None = None
    persistence_mae: float | None = None
    challenger_polluted_mae: float | None = None
    champion_polluted_mae: float | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    def write(self, path: Path) -> None:
        write_json(path, self.model_dump(mode="json"))

    @property
    def crowns(self) -> bool:
        """Whether it moves the alias."""
        return self.champion != self.previous and not self.is_replay


def decisions(home: Home, network: str) -> list[Decision]:
    """In the order in which they were made."""
    found = map(Decision.read, home.promotions(network).glob("*.json"))
    return sorted(found, key=lambda decision: decision.made)
