"""All that fits and backtests read of a network: its panel, splits and scalers."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from air_pipeline.atomic import replacing, write_json
from air_pipeline.errors import UserError
from air_pipeline.models.contract import Context
from air_pipeline.networks.task import WeatherMode
from air_pipeline.store.stamps import fingerprint
from air_pipeline.windows.build import Layout
from air_pipeline.windows.issued import IssuedWeather
from air_pipeline.windows.outlook import Outlook
from air_pipeline.windows.panel import ARRAYS, Panel
from air_pipeline.windows.scaling import Scaler
from air_pipeline.windows.splits import Split, backtest_issues

WRITTEN_LAST = "splits.json"


@dataclass(frozen=True)
class Dataset:
    fingerprint: str
    layout: Layout
    panel: Panel[np.ndarray]
    splits: dict[str, Split]
    scalers: dict[str, Scaler]
    issued: IssuedWeather

    @classmethod
    def of(
        cls,
        panel: Panel[np.ndarray],
        layout: Layout,
        splits: Sequence[Split],
        weather: pd.DataFrame,
    ) -> Self:
        forecasts = weather[weather["issued"].notna()]
        return cls(
            _fingerprint(panel, layout, forecasts, splits[0]),
            layout,
            panel,
            {split.name: split for split in splits},
            {split.name: Scaler.fit(panel.before(split.validation)) for split in splits},
            IssuedWeather(forecasts, panel, layout),
        )

    @classmethod
    def load(cls, folder: Path, layout: Layout) -> Self:
        """The folder is named by the fingerprint. The panel is memory-mapped."""
        splits, scalers = {}, {}
        for record in json.loads((folder / WRITTEN_LAST).read_bytes()):
            channels = record.pop("scaler").items()
            scalers[record["name"]] = Scaler(**{k: np.array(v, np.float32) for k, v in channels})
            splits[record["name"]] = Split(**record)
        panel = Panel[np.ndarray].load(folder)
        issued = IssuedWeather(pd.read_parquet(folder / "weather_forecasts.parquet"), panel, layout)
        return cls(folder.name, layout, panel, splits, scalers, issued)

    def save(self, folder: Path) -> None:
        self.panel.save(folder)
        with replacing(folder / "weather_forecasts.parquet") as scratch:
            self.issued.rows.to_parquet(scratch, index=False)
        records = [asdict(s) | {"scaler": _lists(self.scalers[n])} for n, s in self.splits.items()]
        write_json(folder / WRITTEN_LAST, records)

    def context(self, split: str) -> Context:
        trained_until = self.panel.time(self.splits[split].validation)
        return Context(**vars(self.layout), scaler=self.scalers[split], trained_until=trained_until)

    def outlook(self, split: str) -> Outlook:
        return Outlook(self.scalers[split].weather_std, self.issued)

    def test_issues(self, split: str) -> np.ndarray:
        return backtest_issues(self.panel, self.splits[split], self.layout.task)

    def weather_modes(self, folds: bool) -> list[WeatherMode]:
        """The modes in which the test period or the folds can be scored, the default first."""
        names = self.split_names(folds)
        return self.outlook(names[-1]).modes(np.concatenate(list(map(self.test_issues, names))))

    def split_names(self, folds: bool) -> list[str]:
        """The main split, which comes first, or the folds."""
        main, *others = self.splits
        if folds and not others:
            raise UserError(
                f"The time before the test period is too short for {self.layout.task.folds} "
                "rolling folds. Lower task.folds in the network file."
            )
        return others if folds else [main]


def _fingerprint(
    panel: Panel[np.ndarray], layout: Layout, forecasts: pd.DataFrame, main: Split
) -> str:
    """Depends on what a model can see, and not on how or where it is stored."""
    digest = hashlib.sha256()
    for array in [*(getattr(panel, name) for name in ARRAYS), *vars(layout.graphs).values()]:
        digest.update(np.ascontiguousarray(array).reshape(-1).data)
    digest.update(pd.util.hash_pandas_object(forecasts, index=False).to_numpy().tobytes())
    return fingerprint(digest.hexdigest(), panel.start, layout.task, layout.stations, main)


def _lists(scaler: Scaler) -> dict[str, list[float | None]]:
    return {k: [None if np.isnan(x) else float(x) for x in v] for k, v in asdict(scaler).items()}
