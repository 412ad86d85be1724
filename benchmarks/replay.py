"""Thirty nights of `beijing`, against a first night's model that is never retrained.

python -m benchmarks.replay
"""

import shutil

import pandas as pd

from air_pipeline.evaluation.verification import Verification
from air_pipeline.forecasting.known import Known
from air_pipeline.operation.forecast import build_forecast
from air_pipeline.operation.verification import build_verification
from air_pipeline.store.decisions import decisions
from air_pipeline.store.forecasts import all_forecasts
from benchmarks.shell import Shell, mirror, new_home

NIGHTS = pd.date_range("2017-11-15 05:00", periods=30, tz="Asia/Shanghai").tz_convert("UTC")
END = NIGHTS[-1] + pd.Timedelta(days=4)


def replay(nightly: Shell, frozen: Shell) -> None:
    for night in NIGHTS:
        cost = nightly.run("nightly", "beijing", "--at", night.isoformat())
        decision = decisions(nightly.home, "beijing")[-1]
        print(f"{night:%F}, {cost.seconds:.0f} s, {decision.action}: {decision.reason}", flush=True)
        if night == NIGHTS[0]:
            shutil.copytree(nightly.home.root, frozen.home.root, dirs_exist_ok=True)
        build_forecast(Known(frozen.home, frozen.home.network("beijing"), night))

    for label, shell in {"Retrained nightly": nightly, "Never retrained": frozen}.items():
        build_verification(Known(shell.home, shell.home.network("beijing"), END))
        verification = Verification.load(shell.home, "beijing")
        print(f"\n{label}: {len(all_forecasts(shell.home, 'beijing'))} forecasts")
        print(verification.scores().round(2).to_string(index=False))
        print(verification.exceedances().round(2).to_string(index=False))


if __name__ == "__main__":
    mirror()
    with new_home() as nightly, new_home() as frozen:
        replay(nightly, frozen)
