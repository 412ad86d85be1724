"""A whole country, and ten times the stations or the years: train `plume`, evaluate, forecast.

python -m benchmarks.scale
"""

from collections.abc import Iterator

from benchmarks.shell import Cost, mirror, new_home
from benchmarks.timing import Row, print_table

SIMULATED = """
timezone = "UTC"
models = ["plume"]
readings = {{ source = "simulated", stations = {stations}, days = {days} }}
weather = {{ source = "simulated", stations = {stations}, days = {days} }}
"""
COUNTRY, DAYS = 1683, 46  # the size of `china`
BOUNDS = "under 15 minutes and 6 GB"


def china() -> Cost:
    folder = mirror() / "china"
    files = ["--readings", folder / "readings.parquet", "--stations", folder / "stations.csv"]
    with new_home() as shell:
        return shell.run("add", "china", *files) + shell.run("run", "china", "--models", "plume")


def simulated(stations: int, days: int, command: str = "run") -> Cost:
    """With weather, so a run backtests it in all four weather modes."""
    with new_home() as shell:
        (shell.home.networks / "big.toml").write_text(
            SIMULATED.format(stations=stations, days=days)
        )
        return shell.run(command, "big")


def measure() -> Iterator[Row]:
    cost = china()
    yield Row("`china`, 1,683 stations", "", cost.seconds, None, BOUNDS, f"{cost.peak_gb:.1f} GB")
    country = simulated(COUNTRY, DAYS)
    work = "The same size, simulated with weather"
    yield Row(work, "", country.seconds, None, BOUNDS, f"{country.peak_gb:.1f} GB")
    yield _tenfold("stations", "168 stations", country, simulated(COUNTRY // 10, DAYS))
    yield _tenfold("years", "12 stations for a year", simulated(12, 3650), simulated(12, 365))
    nights = (simulated(stations, 365, "nightly") for stations in (COUNTRY, COUNTRY // 10))
    yield _tenfold("stations, a first night on a year", "168 stations", *nights)


def _tenfold(what: str, against: str, large: Cost, small: Cost) -> Row:
    note = (
        f"{large.seconds / small.seconds:.1f} times {small.seconds:.0f} s; "
        f"{large.peak_gb:.1f} GB against {small.peak_gb:.1f}"
    )
    return Row(f"Ten times the {what}", against, large.seconds, None, "at most 12 times", note)


if __name__ == "__main__":
    print_table(measure())
