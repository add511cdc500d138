import subprocess
import sys

import h5netcdf
import numpy as np
import pytest

from variorum import InputError
from variorum.formats.netcdf import groups_to_datatree, read_groups, write_groups

SIGLA = ["A", "a", "Ψ", "<script>", ""]
ATTRS = {"method": "posterior", "seed": 3, "score": 0.5, "rooted": False, "root": None, "notes": ["é", ""]}


@pytest.fixture
def groups():
    rng = np.random.default_rng(0)
    return {
        "posterior": {
            "alpha": (("chain", "draw"), rng.random((2, 50))),
            "rate": (("chain", "draw", "witness"), rng.random((2, 50, 5), np.float32)),
        },
        "constant_data": {
            "extant": (("witness",), np.arange(5) > 1),
            "states": (("witness", "unit"), rng.integers(-1, 3, (5, 30_000), np.int16)),
            "readings": (("reading",), np.array(["καί", "NA", "nan "])),
            "notes": (("note",), np.array([], str)),
            "contamination": (("extra", "end"), np.zeros((0, 2), int)),
            "total": ((), 2.5),
        },
    }


@pytest.fixture
def saved(tmp_path, groups):
    write_groups(tmp_path / "posterior.nc", groups, ATTRS, coords={"witness": SIGLA})
    return tmp_path / "posterior.nc"


def test_everything_reads_back_unchanged(saved, groups):
    loaded, attrs = read_groups(saved)
    assert attrs == ATTRS and attrs["rooted"] is False
    assert loaded["posterior"]["witness"][1].tolist() == SIGLA
    for group, variables in groups.items():
        for name, (dims, values) in variables.items():
            found_dims, found = loaded[group][name]
            assert (found_dims, found.tolist()) == (dims, np.asarray(values).tolist())
            assert found.dtype in (np.asarray(values).dtype, object)


def test_arviz_opens_the_file_as_the_same_tree(saved, groups):
    import arviz as az

    opened = az.from_netcdf(saved)
    assert opened.equals(groups_to_datatree(groups, ATTRS, coords={"witness": SIGLA}))
    assert opened.constant_data["extant"].dtype == bool
    assert "rate[Ψ]" in az.summary(opened).index


def test_writing_imports_neither_xarray_nor_pandas(tmp_path):
    code = (
        "import sys; from variorum.formats.netcdf import write_groups;"
        "write_groups(sys.argv[1], {'posterior': {'alpha': (['draw'], [0.1])}});"
        "print({'xarray', 'pandas', 'arviz'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.nc"], text=True) == "set()\n"


def test_a_newer_format_is_refused(saved):
    with h5netcdf.File(saved, "a") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(InputError, match=r"version 99.*Upgrade"):
        read_groups(saved)


def test_other_files_are_neither_read_nor_replaced(saved, groups):
    write_groups(saved, groups)
    saved.write_bytes(saved.read_bytes()[:500])
    with pytest.raises(InputError, match="damaged"):
        read_groups(saved)
    with pytest.raises(InputError, match="already exists"):
        write_groups(saved, groups)
    assert saved.stat().st_size == 500


def test_a_failed_save_keeps_the_earlier_one(saved):
    with pytest.raises(ValueError, match="along draw"):
        write_groups(saved, {"posterior": {"a": (("draw",), [1]), "b": (("draw",), [1, 2])}})
    assert read_groups(saved)[1] == ATTRS
