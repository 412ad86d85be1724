"""The webhook, against a server on this machine."""

import json

import pytest

from air_pipeline.operation.alerts import URL_VARIABLE, send_alerts
from air_pipeline_tests.operation.village import NAME, day
from air_pipeline_tests.sources.loopback import Loopback, Reply

SECRET = "/hook/s3cr3t"


@pytest.fixture
def webhook(monkeypatch):
    server = Loopback()
    server.answer = lambda request: Reply(status=204)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv(URL_VARIABLE, server.url + SECRET)
    yield server
    server.stop()


def posted(webhook):
    return [json.loads(request.body) for request in webhook.requests]


def test_each_likely_day_is_posted_until_it_is_taken_and_then_never_again(village, webhook, capsys):
    village.configure(exceedance_ugm3=1)
    webhook.script(SECRET, Reply(status=503))
    sent = []
    for at in (day(81), day(81), day(82, 3), day(82)):
        village.refresh(at)
        sent.append(send_alerts(village.known(at)).facts["sent"])

    assert sent == [0, 2, 0, 1]
    assert [body["day"] for body in posted(webhook)[1:]] == [f"2024-03-{n}" for n in (23, 24, 25)]
    assert "at 4 of 4 stations" in posted(webhook)[0]["text"]
    assert "s3cr3t" not in str(capsys.readouterr())


def test_clean_air_is_not_reported_and_a_stale_forecast_warns_of_nothing_else(village, webhook):
    village.configure(exceedance_ugm3=900)
    village.refresh(day(81))
    send_alerts(village.known(day(81)))
    village.configure(exceedance_ugm3=1)
    village.refresh(day(131, 12))
    for _ in range(2):
        send_alerts(village.known(day(131, 12)))
    assert [body["event"] for body in posted(webhook)] == ["stale_readings"]


def test_a_failed_night_is_reported_once_and_the_address_is_stored_nowhere(village, webhook):
    (village.root / "inbox" / "notes.csv").write_text("station,time,pm25\na,not a time,1\n")
    results = [village.attempt("nightly", NAME) for _ in range(2)]

    assert [result.returncode for result in results] == [1, 1]
    (body,) = posted(webhook)
    assert body["event"] == "run_failed" and "notes.csv" in body["text"]
    files = [path for path in village.root.rglob("*") if path.is_file()]
    assert not any(b"s3cr3t" in path.read_bytes() for path in files)
