"""The verification asset: score the issued forecasts whose observations have arrived."""

import pandas as pd

from air_pipeline.evaluation.verification import TABLES, Verification
from air_pipeline.forecasting.issue import FILL_MARGIN
from air_pipeline.forecasting.known import Known
from air_pipeline.store.stamps import Facts, Outcome, Stamp
from air_pipeline.windows.build import HOUR

SETTLED_AFTER = pd.Timedelta(days=30)  # from then on, late readings no longer change a score


def build_verification(known: Known) -> Outcome:
    """Of an issue time's forecasts the first counts, so that hindsight cannot mend the record."""
    home, network = known.home, known.network
    forecasts = known.forecasts("first")
    stamp, end = Stamp(home, network.name, "verification"), known.last_hour + HOUR

    def make() -> Facts:
        parts, open_forecasts = [], forecasts
        if stamp.path.exists() and (before := Verification.load(home, network.name)):
            settled = min(end, pd.Timestamp(stamp.facts()["until"])) - SETTLED_AFTER
            # Whole local days, as a day's first forecast stands for it.
            midnight = settled.tz_convert(network.timezone).tz_localize(None).normalize()
            settled = midnight.tz_localize(network.timezone, True, "shift_forward")
            parts = [before.between(pd.Timestamp(0, tz="UTC"), settled)]
            scored = set(parts[0].steps["issued"].unique())
            open_forecasts = [forecast for forecast in forecasts if forecast.issued not in scored]
        if open_forecasts:
            readings = known.readings(open_forecasts[0].issued - FILL_MARGIN, end)
            parts.append(Verification.of(open_forecasts, readings, end, network))
        facts: Facts = {"until": end, "forecasts": len(forecasts), "scored": 0}
        if parts:
            verification = Verification.joined(parts)
            verification.save(home, network.name)
            facts["scored"] = verification.steps["issued"].nunique()
            for row in verification.lately(known.now).scores().to_dict("records"):
                facts |= {f"recent_{k}": row[k] for k in ("mae", "skill") if pd.notna(row[k])}
        return facts

    inputs = (Stamp(home, network.name, "readings").facts(), [f.name for f in forecasts], end)
    return stamp.refresh(inputs, [home.table(network.name, table) for table in TABLES], make)
