import pytest

from air_pipeline.errors import UserError
from air_pipeline.sources import download, raw_files
from air_pipeline.sources.base import Gap
from air_pipeline.sources.raw_files import copy_if_changed, download_missing
from air_pipeline_tests.sources.loopback import Reply


@pytest.fixture
def fetch(server, tmp_path):
    server.answer = lambda request: Reply(b"data of " + request.path.encode())

    def fault(path):
        return None if path.read_bytes().startswith(b"data") else "not data"

    def fetch(names, **options):
        urls = {name: f"{server.url}/{name}" for name in names}
        return download_missing(urls, tmp_path, fault, **options)

    return fetch


def held(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


@pytest.mark.parametrize("lanes", [1, 3])
def test_only_missing_files_are_downloaded(server, fetch, tmp_path, lanes):
    assert fetch("ab", lanes=lanes) == []
    assert fetch("abcdef", lanes=lanes) == []
    assert len(server.requests) == 6
    assert all((tmp_path / name).read_text() == f"data of /{name}" for name in "abcdef")


def test_bad_files_are_gaps_that_are_tried_again_later(server, fetch, tmp_path, monkeypatch):
    for name, reply in {"a": Reply(b"<html>"), "b": Reply(b""), "c": Reply(status=404)}.items():
        server.script(name, reply)
    gaps = [Gap("a", "not data"), Gap("b", "not data"), Gap("c", "HTTP 404")]

    assert fetch("abcd") == fetch("abcd") == gaps
    assert (held(tmp_path), len(server.requests)) == (["d"], 4)

    monkeypatch.setattr(raw_files, "RETRY_GAPS_AFTER_S", 0)
    assert fetch("abcd") == []
    assert held(tmp_path) == list("abcd")


def test_an_unreachable_host_stops_new_files_but_not_old_gaps(server, fetch, monkeypatch):
    server.script("b", Reply(status=404))
    fetch("ab")
    server.stop()
    monkeypatch.setattr(raw_files, "RETRY_GAPS_AFTER_S", 0)

    assert fetch("ab") == [Gap("b", "HTTP 404")]
    with pytest.raises(UserError, match=r"download c: 127.0.0.1 cannot be reached.*MIRROR"):
        fetch("abc")


def test_a_server_that_fails_file_after_file_is_given_up(server, fetch):
    server.answer = lambda request: Reply(status=503)
    with pytest.raises(UserError, match=r"keeps failing \(HTTP 503\)"):
        fetch("abcdefgh")
    assert len(server.requests) == download.MAX_FAILURES * (download.RETRIES + 1)


def test_no_file_at_all_is_an_error_and_the_next_run_tries_at_once(server, fetch):
    server.script("/", Reply(status=404), Reply(status=404))
    with pytest.raises(UserError, match=r"No file could be downloaded \(a: HTTP 404\)"):
        fetch("ab")
    assert fetch("ab") == []


def test_a_copy_is_rewritten_only_when_the_original_changes(tmp_path):
    original, copy = tmp_path / "original", tmp_path / "raw" / "copy"
    with pytest.raises(UserError, match="The mirror lacks"):
        copy_if_changed(original, copy)
    original.write_text("one")
    copy_if_changed(original, copy)
    first = copy.stat().st_ino
    copy_if_changed(original, copy)
    assert copy.stat().st_ino == first
    original.write_text("three")
    copy_if_changed(original, copy)
    assert copy.read_text() == "three"
