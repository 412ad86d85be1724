"""The pruning asset: removing what nights leave behind, once it is of no more use."""

import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from air_pipeline.forecasting.known import Known
from air_pipeline.operation.reign import deciding
from air_pipeline.registry.roster import WAS_CHAMPION, Roster, roster
from air_pipeline.registry.runs import delete_run
from air_pipeline.registry.versions import delete_version
from air_pipeline.store.decisions import decisions
from air_pipeline.store.fits import FitFiles
from air_pipeline.store.forecasts import all_forecasts
from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Outcome
from air_pipeline.windows.splits import NIGHTLY

DAY_S = 86_400


def prune(known: Known) -> Outcome:
    """Nightly fits that were never champion go `keep_days` after their holdout, as do trainings
    that were never finished. Readings, forecasts and the fits of `run` and `ablate` stay.
    """
    home, network, operation = known.home, known.network.name, known.network.operation
    oldest = known.issue_time - pd.Timedelta(days=operation.keep_days + operation.holdout_days)
    folders = list(home.fits(network).glob("*"))
    fits = 0
    with deciding(home, network) as registered:
        kept = _protected(home, registered)
        by_fit = {version.fit: version for version in registered.versions.values()}
        for files in (FitFiles(home, network, folder.name) for folder in folders):
            if not files.record.exists():
                continue
            fit, version = files.read(), by_fit.get(files.key)
            is_old = fit.split == NIGHTLY and pd.Timestamp(fit.learned_until) < oldest
            if is_old and not (version and version.number in kept):
                if version:
                    delete_version(home, network, version.number)
                delete_run(home, network, fit.experiment_id, fit.run_id)
                files.record.unlink()
                shutil.rmtree(files.folder)
                fits += 1

    unfinished = [folder for folder in folders if not (folder / "fit.json").exists()]
    abandoned = _untouched_for(operation.keep_days, unfinished)
    for folder in abandoned:
        shutil.rmtree(folder)
    # What a killed write left. Downloads resume from theirs, so `raw` is not looked at.
    places = (f"{part}/{network}/**/.*.partial" for part in ("fits", "forecasts", "tables"))
    for scratch in _untouched_for(1, (p for place in places for p in home.root.glob(place))):
        scratch.unlink()
    roster(home, network)  # remembered now, so that the next `forecast` starts quickly
    return Outcome({"fits": fits, "unfinished_fits": len(abandoned)}, not fits and not abandoned)


def _protected(home: Home, registered: Roster) -> set[int]:
    """Forecasts count too, as the alias may have been moved in MLflow's own pages."""
    return {
        *registered.aliases.values(),
        *(v.number for v in registered.versions.values() if WAS_CHAMPION in v.tags),
        *(n for d in decisions(home, registered.network) for n in (d.champion, d.previous) if n),
        *(forecast.version for forecast in all_forecasts(home, registered.network)),
    }


def _untouched_for(days: int, paths: Iterable[Path]) -> list[Path]:
    old = []
    for path in paths:
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > days * DAY_S:
                old.append(path)
    return old
