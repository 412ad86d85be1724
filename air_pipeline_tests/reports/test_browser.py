"""The pages in Chromium, from files and with the network off."""

import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from air_pipeline.forecasting.known import Known
from air_pipeline.operation.forecast import build_forecast
from air_pipeline.operation.pages import build_forecast_page
from air_pipeline.reports.forecast import Bulletin
from air_pipeline.reports.site import publish
from air_pipeline.sources.simulation import simulated_stations
from air_pipeline.store.forecasts import standing_forecasts
from air_pipeline.store.home import Home
from air_pipeline.store.tables import read_table, write_table
from air_pipeline_tests.project import AWKWARD_ID, AWKWARD_NAME
from air_pipeline_tests.reports.conftest import NOW

pytestmark = pytest.mark.browser
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """The test fails if the page logs, throws, opens a dialog or asks any host for anything."""
    page, problems = browser.new_page(offline=True, timezone_id="America/Lima"), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.url.startswith("file:") or problems.append(r.url))
    yield page
    page.close()
    assert problems == []


def address(project, name):
    return (project.root / f"reports/{name}.html").as_uri()


def exported(project, table, folder):
    project.run("export", "town", table, "--output", folder / "rows.parquet")
    return pd.read_parquet(folder / "rows.parquet")


@pytest.mark.parametrize("fixture", ["finished", "operated"])
def test_every_page_opens_in_a_copied_folder_and_fits_a_phone(request, fixture, page, tmp_path):
    site = shutil.copytree(request.getfixturevalue(fixture).root / "reports", tmp_path / "site")
    page.set_viewport_size(PHONE)
    page.goto((site / "index.html").as_uri())
    cards = page.locator("a.card").evaluate_all("cards => cards.map(card => card.href)")
    assert len(cards) == 3

    for card in cards:
        page.goto(card)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        expect(page.locator(".tabs a")).to_have_count(len(cards))
        links = page.evaluate("[...document.links].map(link => link.href)")
        files = {url2pathname(urlsplit(link).path) for link in links if link.startswith("file:")}
        assert all(Path(file).is_relative_to(site) and Path(file).exists() for file in files)
        headline = page.locator(".verdict p").first.inner_text()
        page.get_by_text("All networks").click()
        expect(page.locator("a.card", has_text=headline)).to_have_count(1)


def test_the_slider_the_picker_and_the_map_show_the_exported_steps(operated, page, tmp_path):
    steps = exported(operated, "forecasts", tmp_path).loc[lambda rows: rows["issued"] == NOW]
    page.goto(address(operated, "town/forecast"))

    for station, step in [(AWKWARD_ID, 3), (operated.silent, 15)]:
        page.get_by_label("Station", exact=True).select_option(label=f"{AWKWARD_NAME} ({station})")
        page.get_by_role("slider").press("Home")
        for _ in range(step):
            page.get_by_role("slider").press("ArrowRight")

        rows = steps[steps["lead_h"] == 3 * (step + 1)].set_index("station")
        row, local = rows.loc[station], rows["time"].iloc[0].tz_convert("Asia/Shanghai")
        expect(page.locator("#time-shown")).to_contain_text(
            f"{local:%a} {local.day} May, {local:%H:%M}"
        )
        expect(page.locator("#readout")).to_contain_text(
            f"about {row['pm25']:.0f} µg/m³ (likely {row['pm25_q10']:.0f}–{row['pm25_q90']:.0f})"
        )
        on_map = page.locator("#map .station text").all_text_contents()
        assert sorted(on_map) == sorted(rows["pm25"].map("{:.0f}".format))
        assert page.locator("#chart .median").get_attribute("d").count("L") == 15
    expect(page.locator("#readout")).to_contain_text("No reading since")

    for position, disc in enumerate(page.locator("#map .station").all()):
        disc.click()
        expect(page.locator("#picker")).to_have_value(str(position))
        expect(page.locator("#readout b")).to_have_text(disc.text_content())


def test_a_large_network_can_be_searched_and_enlarged(operated, page, tmp_path):
    network, forecast = operated.home.network("town"), standing_forecasts(operated.home, "town")[-1]
    stations = simulated_stations(200, seed=1)
    tables = {
        part: stations[["station"]].merge(
            forecast.read(part).query("station == '=1+1'").drop(columns="station"), "cross"
        )
        for part in ("steps", "days")
    }
    readings = read_table(operated.home, "town", "readings")[:0]
    bulletin = Bulletin(network, tables, stations, readings, None, NOW, is_over=True)
    publish(Home(tmp_path), bulletin.page(), path := tmp_path / "reports/town/forecast.html")
    page.goto(path.as_uri())

    page.get_by_role("searchbox").fill("station 137")
    expect(page.locator("#picker option:checked")).to_have_text("Simulated station 137")
    for _ in range(3):
        page.get_by_label("Zoom in").click()
    disc = page.locator("#map .station").nth(int(page.locator("#picker").input_value()))
    pin, dot, sheet = (x.bounding_box() for x in (page.locator("#pin"), disc, page.locator("#map")))
    for start, size in [("x", "width"), ("y", "height")]:
        assert pin[start] + pin[size] / 2 == pytest.approx(dot[start] + dot[size] / 2, abs=2)
        assert sheet[start] < pin[start] < sheet[start] + sheet[size]

    expect(page.locator("#days tbody tr:visible")).to_have_count(12)
    page.get_by_text("Show all 200 rows").click()
    expect(page.locator("#days tbody tr:visible")).to_have_count(200)


def test_the_table_shows_the_exported_days(operated, page, tmp_path):
    days = exported(operated, "daily-forecasts", tmp_path).loc[lambda rows: rows["issued"] == NOW]
    page.goto(address(operated, "town/forecast"))

    for station, rows in days.groupby("station"):
        link = page.get_by_role("link", name=f"{AWKWARD_NAME} ({station})")
        link.click()
        for cells in (page.locator("tr", has=link), page.locator("#station-days")):
            for cell, row in zip(cells.locator(".rated").all(), rows.itertuples(), strict=True):
                value, category, likely, chance = cell.inner_text().splitlines()
                assert (value, category) == (f"{row.pm25:.0f}", row.aqi_category)
                assert likely == f"likely {row.pm25_q10:.0f}–{row.pm25_q90:.0f}"
                percent = int(re.search(r"(\d+)% chance of passing\s50", chance)[1])
                assert percent == pytest.approx(100 * row.p_exceed, abs=1)
    expect(page.locator(".verdict")).to_contain_text(f"about {days['pm25'].max():.0f} µg/m³")
    expect(page.locator("#zones tbody th")).to_have_text("<b>centre</b>")


def test_the_verification_shows_the_error_of_the_exported_forecasts(operated, page, tmp_path):
    steps, readings = (exported(operated, table, tmp_path) for table in ("forecasts", "readings"))
    readings = readings[readings["time"] < NOW]
    truth = readings.groupby(["station", readings["time"].dt.floor("3h")])["pm25"].mean()
    rows = steps.join(truth.rename("observed"), on=["station", "time"])

    page.goto(address(operated, "town/verification"))

    error = (rows["pm25"] - rows["observed"]).abs().mean()
    expect(page.locator(".verdict")).to_contain_text(f"off by {error:.1f} µg/m³")
    expect(page.locator("#promotions tbody tr")).to_have_count(1)


def test_the_evaluation_shows_its_exported_scores(finished, page):
    page.goto(address(finished, "town/evaluation"))

    scores = pd.read_csv(finished.root / "reports/town/evaluation/scores.csv")
    for label, rows in scores.groupby("label"):
        cells = page.locator("#scores tr", has_text=label).locator("td").all_inner_texts()
        assert cells[:2] == list(rows["mae"].map("{:.1f}".format))
        expect(page.locator("#figure-ranking")).to_contain_text(cells[1])
    expect(page.locator("#figure-error-map")).to_contain_text(AWKWARD_NAME)


def test_a_forecast_goes_out_of_date_by_the_readers_clock(operated, page, tmp_path):
    project, now = operated.copied(tmp_path), pd.Timestamp.now("UTC")
    readings = read_table(project.home, "town", "readings")
    readings["time"] += now.floor("3h") - pd.Timedelta(hours=1) - readings["time"].max()
    write_table(project.home, "town", "readings", readings)
    known = Known(project.home, project.home.network("town"))
    build_forecast(known)
    build_forecast_page(known)

    for name, warning in [("index", ".flag"), ("town/forecast", "#not-current")]:
        page.clock.set_fixed_time(now.to_pydatetime())
        page.goto(address(project, name))
        expect(page.locator(warning)).to_be_hidden()
        page.clock.set_fixed_time((now + pd.Timedelta(days=3)).to_pydatetime())
        page.reload()
        expect(page.locator(warning)).to_be_visible()
    expect(page.locator("#not-current")).to_contain_text("(3 days ago)")


def test_a_forecast_that_was_stale_when_made_says_so_without_javascript(finished, browser):
    with browser.new_context(java_script_enabled=False, offline=True) as context:
        page = context.new_page()
        page.goto(address(finished, "town/forecast"))

        expect(page.locator("#not-current")).to_be_visible()
        expect(page.locator("#days .rated").first).to_be_visible()
        expect(page.locator("#explorer")).to_be_hidden()
