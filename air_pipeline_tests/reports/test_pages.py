"""The pages as files: what they say, what they leave out, and when they are written."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pandas as pd
import pytest

from air_pipeline.evaluation.indices import edition_on
from air_pipeline.forecasting.known import Known
from air_pipeline.operation.pages import build_forecast_page
from air_pipeline.operation.verification import build_verification
from air_pipeline.reports.page import Page
from air_pipeline.reports.site import page_path, publish
from air_pipeline.store.forecasts import standing_forecasts
from air_pipeline.store.home import Home
from air_pipeline.store.tables import read_table, write_table
from air_pipeline_tests.project import AWKWARD_ID, AWKWARD_NAME
from air_pipeline_tests.reports.conftest import NOW, known_at, write_pages

DAY = pd.Timedelta(days=1)


@pytest.fixture
def project(operated, tmp_path):
    return operated.copied(tmp_path)


def text_of(project, name):
    return (project.root / f"reports/town/{name}.html").read_text(encoding="utf-8")


def contents(project):
    files = (project.root / "reports").rglob("*.*")
    return {path.relative_to(project.root): path.read_bytes() for path in files}


def rewrite_forecast(project, change):
    forecast = standing_forecasts(project.home, "town")[-1]
    for part in ("steps", "days", "zones"):
        change(forecast.read(part), part).to_parquet(forecast.path(part))
    (project.root / "reports/town/forecast.html").unlink()


def test_a_night_writes_its_pages_and_the_index(operated):
    names = ["data-quality.html", "forecast.html", "index.html", "verification.html"]
    assert operated.first_pages == names


def test_unchanged_pages_are_not_written_again(project):
    assert all(outcome.reused for outcome in write_pages(known_at(project, NOW)))


def test_a_replay_is_the_same_without_all_that_came_later(operated, tmp_path):
    whole, cut = (operated.copied(tmp_path / name) for name in ("whole", "cut"))
    then = NOW - 2 * DAY
    for table in ("readings", "removed"):
        write_table(
            cut.home, "town", table, read_table(cut.home, "town", table).query("time < @then")
        )
    for forecast in standing_forecasts(cut.home, "town")[-2:]:
        forecast.path("steps").unlink()
    shutil.rmtree(cut.root / "stamps/town/pages")
    cut.home.stamp("town", "verification").unlink()
    build_verification(known_at(cut, then))

    for project in (whole, cut):
        write_pages(known_at(project, then))

    assert "Issued Wed 15 May 2024, 05:00" in text_of(whole, "forecast")
    assert [name for name, text in contents(whole).items() if text != contents(cut)[name]] == []


def test_a_page_that_fails_does_not_cost_the_night_its_forecast(project):
    shutil.rmtree(project.root / "reports/town")
    (project.root / "reports/town").touch()
    later = NOW + DAY

    result = project.attempt("nightly", "town", "--at", later.isoformat(), "--budget", "quick")

    assert result.returncode != 0
    assert standing_forecasts(project.home, "town")[-1].issued == later
    assert all(f"{step}: " in result.stderr for step in ("verification", "alerts", "pruning"))


def test_names_stay_text_in_pages_figures_and_spreadsheets(operated):
    for path, content in contents(operated).items():
        assert b"<script>alert" not in content or path.suffix == ".csv"
    figures = {p.name: ElementTree.parse(p) for p in operated.root.glob("reports/town/*/*.svg")}
    assert AWKWARD_NAME[:10] in "".join(figures["coverage-by-station.svg"].getroot().itertext())
    for table in ("forecast/days", "data-quality/stations"):
        ids = pd.read_csv(operated.root / f"reports/town/{table}.csv")["station"]
        assert f"'{AWKWARD_ID}" in set(ids)


def test_the_forecast_says_what_it_lacked(operated):
    page = text_of(operated, "forecast")
    assert "Made without a weather forecast" in page
    assert re.search(rf"less sure at 1 station with no reading.*\({operated.silent}\)", page)


def test_a_forecast_of_release_0_1_by_a_point_model_has_a_page(project):
    newer = ["as_of", "stale", "inputs", "newest_reading", "aqi", "aqi_category", "aqi_scheme"]

    def as_then(rows, _):
        bands = {name: float("nan") for name in rows if name.startswith("pm25_q")}
        return rows.drop(columns=newer, errors="ignore").assign(**bands)

    rewrite_forecast(project, as_then)
    verdict = " ".join(build_forecast_page(known_at(project, NOW)).facts["verdict"])

    assert "The worst air is expected on" in verdict
    assert not re.search("likely|chance|nan", verdict)
    assert "less sure at 1 station" in text_of(project, "forecast")


@pytest.mark.parametrize("index", ["china", "eu"])
def test_a_forecast_of_less_than_a_day_names_its_peak(project, index):
    rewrite_forecast(
        project, lambda rows, part: rows.query("lead_h < 12") if part == "steps" else rows[:0]
    )
    standing_forecasts(project.home, "town")[-1].path("zones").unlink()
    network = project.home.network("town").model_copy(update={"index": index})

    (headline,) = build_forecast_page(Known(project.home, network, NOW)).facts["verdict"]

    peak = standing_forecasts(project.home, "town")[-1].read("steps")["pm25"].max()
    assert "expected to peak" in headline and f"about {peak:.0f} µg/m³" in headline
    assert 'id="days"' not in text_of(project, "forecast")


@pytest.mark.parametrize("index", ["us", "eu", "india"])
def test_every_index_colours_the_pages(project, index):
    network = project.home.network("town").model_copy(update={"index": index})
    write_pages(Known(project.home, network, NOW))

    assert all(
        edition_on(index, NOW.date()).categories[-1] in text_of(project, name)
        for name in ("forecast", "data-quality")
    )


def test_the_quality_page_counts_what_the_tables_hold(operated):
    readings = read_table(operated.home, "town", "readings").loc[lambda rows: rows["time"] < NOW]
    shown = pd.read_csv(operated.root / "reports/town/data-quality/stations.csv")
    shown = shown.set_index(shown["station"].str.lstrip("'")).sort_index()

    groups = readings.groupby("station")["pm25"]
    assert shown["coverage"].tolist() == pytest.approx((groups.count() / groups.size()).tolist())
    assert shown["mean"].tolist() == pytest.approx(groups.mean().tolist())


def test_pages_written_at_once_all_reach_the_index_and_each_others_tabs(tmp_path):
    home = Home(tmp_path).open()
    pages = [(home.network(n), k) for n in ("demo", "beijing") for k in ("forecast", "evaluation")]

    def write(network, kind):
        page = Page(network, kind, "", [f"<i>{kind}</i> of {network.name}"])
        publish(home, page, page_path(home, network, kind))

    with ThreadPoolExecutor(len(pages)) as pool:
        list(pool.map(write, *zip(*pages, strict=True)))

    index = (home.reports / "index.html").read_text(encoding="utf-8")
    assert "demo (simulated)" in index
    for network, kind in pages:
        assert f"&lt;i&gt;{kind}&lt;/i&gt; of {network.name}" in index
        page = page_path(home, network, kind).read_text(encoding="utf-8")
        assert re.findall(r'<a href="(\w+).html"', page) == ["forecast", "evaluation"]
