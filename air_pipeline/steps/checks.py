"""Running a check on a stored table, once for each version of that table."""

from air_pipeline.store.home import Home
from air_pipeline.store.stamps import Facts, Stamp
from air_pipeline.store.tables import table_path

TABLES = {"schema": "readings", "coverage": "readings", "coordinates": "stations"}


def run_check(home: Home, network: str, name: str) -> dict[str, str]:
    """What offends, and why."""

    def make() -> Facts:
        from air_pipeline.quality import checks

        faults = {
            "schema": checks.schema_faults,
            "coverage": checks.coverage_faults,
            "coordinates": checks.coordinate_faults,
        }
        return faults[name](table_path(home, network, TABLES[name]))

    version = Stamp(home, network, TABLES[name]).facts()["fingerprint"]
    return Stamp(home, network, f"checks/{name}").refresh(version, [], make).facts
