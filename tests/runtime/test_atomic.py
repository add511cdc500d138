import errno

import pytest

from variorum import InputError
from variorum.runtime.atomic import atomic_file


def test_an_existing_file_is_replaced_only_by_force(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("corrected by hand")
    path.chmod(0o600)
    with pytest.raises(InputError, match="--force"), atomic_file(path):
        pytest.fail("the work began")
    with atomic_file(path, force=True) as draft:
        assert draft.suffix == ".csv"
        draft.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
    assert list(tmp_path.iterdir()) == [path]


def test_a_failure_leaves_nothing_behind(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic_file(tmp_path / "new" / "table.csv") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_folder_is_not_replaced_even_by_force(tmp_path):
    with pytest.raises(InputError, match="not a file"), atomic_file(tmp_path, force=True):
        pytest.fail("the work began")


def test_a_full_disk_is_named_even_behind_another_error(tmp_path):
    with pytest.raises(InputError, match="no room"), atomic_file(tmp_path / "stemma.pdf"):
        try:
            raise OSError(errno.ENOSPC, "full")
        finally:
            raise AttributeError("in closing the file")
    with pytest.raises(AttributeError), atomic_file(tmp_path / "stemma.pdf"):
        raise AttributeError("a fault of another kind")
