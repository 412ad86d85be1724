"""MSDGNN behind the model contract."""

from collections.abc import Mapping
from typing import ClassVar, cast

import numpy as np
from torch import nn

from air_pipeline.models.contract import Overrides
from air_pipeline.models.layers.sized import WEIGHT_COPIES, SizedForecaster
from air_pipeline.models.msdgnn.attention import is_narrow
from air_pipeline.models.msdgnn.network import MsdgnnNetwork
from air_pipeline.models.msdgnn.segments import segments
from air_pipeline.models.msdgnn.settings import MsdgnnSettings
from air_pipeline.networks.task import Budget
from air_pipeline.windows.inputs import Needs


class Msdgnn(SizedForecaster[MsdgnnSettings]):
    """Lu et al., "Multi-scale dynamic graph neural network for PM2.5 concentration prediction in
    regional station cluster", PLoS One 20(12), 2025. doi:10.1371/journal.pone.0338392
    """

    settings_type = MsdgnnSettings
    is_launch_bound = True
    budgets: ClassVar[Mapping[Budget, Overrides]] = {
        "quick": {"hidden": 8, "filters": 8},
        "paper": {
            "hidden": 32,
            "filters": 64,
            "assignment_rate": 1.0,
            "training": {"loss": "mse", "learning_rate": 1e-3, "batch_size": 32},
        },
    }

    @property
    def needs(self) -> Needs:
        steps = segments(self.context.task, self.settings)
        return Needs(steps, co_pollutants=self.settings.co_pollutants)

    def build(self) -> nn.Module:
        lengths = {name: len(steps) for name, steps in self.needs.segments.items()}
        geographical = self.context.graphs.radius_matrix()
        return MsdgnnNetwork(self.settings, geographical, lengths, self.context.task.horizon)

    def values_per_window(self) -> float:
        settings, stations = self.settings, len(self.context.stations)
        lengths = [len(steps) for steps in self.needs.segments.values()]
        per_station = (9 + 4 * settings.layers) * settings.hidden + 5 * settings.filters
        if is_narrow(stations, settings.hidden // settings.heads, self.device):
            per_station += settings.heads * stations * settings.multi_head_attention
        per_step = stations * per_station + settings.groups**2 * settings.hidden * 3
        per_block = stations**2 * (3 + settings.chebyshev_terms)
        return settings.blocks * (sum(lengths) * per_step + len(lengths) * per_block)

    def fixed_values(self) -> float:
        attention = 2 * WEIGHT_COPIES * self.settings.blocks * len(self.needs.segments)  # V_s, b_s
        return (attention + 8 + 3 * self.settings.chebyshev_terms) * len(self.context.stations) ** 2

    def station_groups(self) -> np.ndarray | None:
        """The learned (station, group) soft assignment, or None without grouping."""
        assignment = cast(MsdgnnNetwork, self.module.network).assignment
        return None if assignment is None else assignment().detach().cpu().numpy()
