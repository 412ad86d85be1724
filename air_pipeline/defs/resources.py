"""What a run is given: the home, how hard to train, and the time."""

from typing import TYPE_CHECKING, Literal

import dagster as dg
from pydantic import Field

from air_pipeline.networks.schema import Network
from air_pipeline.store.home import Home

if TYPE_CHECKING:
    from air_pipeline.forecasting.known import Known


class HomeResource(dg.ConfigurableResource):
    """The folder that holds everything: `AIR_PIPELINE_HOME`, else `./data`."""

    def open(self) -> Home:
        return Home.locate().open()

    def at(self, context: dg.AssetExecutionContext) -> tuple[Home, Network]:
        """The home, and the network that the run's partition names."""
        home = self.open()
        return home, home.network(context.partition_key)


class Experiment(dg.ConfigurableResource):
    """How the models of a run are trained and evaluated."""

    budget: Literal["quick", "standard", "paper"] = Field(
        default="standard",
        description="quick: seconds, to try things. standard: minutes on a laptop. "
        "paper: the published settings, with five seeds.",
    )
    seeds: int | None = Field(
        default=None,
        ge=1,
        le=5,
        description="How many seeds to fit, from 1 to 5. By default the budget decides.",
    )
    folds: bool = Field(
        default=False,
        description="Evaluate on rolling folds before the test period, and leave that unseen.",
    )


class Clock(dg.ConfigurableResource):
    """The time at which a night or a refresh takes place."""

    at: str | None = Field(
        default=None,
        description="To replay the past: a time in ISO 8601, UTC unless it has an offset. "
        "Nothing from then on is seen. By default, now.",
    )

    def known(self, home: Home, network: Network) -> "Known":
        from air_pipeline.forecasting.known import Known, parse_time

        return Known(home, network, parse_time(self.at))
