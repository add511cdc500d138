import os

import pytest

from variorum.runtime.cache_folder import CacheFolder


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-1], lambda data: data[:-1] + b"?", lambda data: data[32:]],
)
def test_a_damaged_entry_is_a_miss_and_can_be_replaced(tmp_path, damage):
    folder = CacheFolder(tmp_path)
    folder.put("key", b"value" * 20)
    (path,) = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert folder.get("key") is None
    folder.put("key", b"again")
    assert folder.get("key") == b"again"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_an_entry_that_another_user_could_have_written_is_not_read(tmp_path, monkeypatch):
    folder = CacheFolder(tmp_path)
    folder.put("key", b"value")
    (path,) = tmp_path.iterdir()
    path.chmod(0o666)
    assert folder.get("key") is None
    path.chmod(0o644)
    assert folder.get("key") == b"value"
    monkeypatch.setattr(os, "geteuid", lambda: path.stat().st_uid + 1)
    assert folder.get("key") is None


def test_the_folder_stays_within_its_size_and_keeps_what_is_used_and_what_is_not_its_own(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    folder = CacheFolder(tmp_path, max_bytes=1000)
    folder.put("used", bytes(200))
    for number in range(20):
        for path in tmp_path.iterdir():
            os.utime(path, (0, path.stat().st_mtime - 10))
        assert folder.get("used") == bytes(200)
        folder.put(str(number), bytes(200))
        assert sum(path.stat().st_size for path in tmp_path.glob("*.entry")) <= 1000
    folder.put("huge", bytes(2000))
    assert [folder.get(key) for key in ("0", "19", "huge")] == [None, bytes(200), None]
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_folder_that_cannot_be_made_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    folder = CacheFolder(tmp_path / "file" / "cache")
    folder.put("key", b"value")
    assert folder.get("key") is None
