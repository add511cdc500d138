"""Results as netCDF files that ArviZ opens, written from plain arrays.

Importing xarray or ArviZ takes longer than a small fit, so files go straight through h5netcdf.
"""

import io
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5netcdf
import h5py
import numpy as np

from variorum.errors import InputError
from variorum.runtime.atomic import atomic_file

if TYPE_CHECKING:
    import xarray as xr

FORMAT = "variorum-result"
FORMAT_VERSION = 2

type Variables = Mapping[str, tuple[Sequence[str], Any]]
"""Each variable's dimensions and values. One that is named after its dimension labels it."""

type Groups = Mapping[str, Variables]

_COMPRESS_FROM = 100_000


def write_groups(
    path: str | os.PathLike[str],
    groups: Groups,
    attrs: Mapping[str, Any] | None = None,
    *,
    coords: Mapping[str, Any] | None = None,
    force: bool = False,
) -> None:
    """Save groups of arrays of numbers, booleans or strings, atomically.

    Args:
        attrs: Anything that JSON can hold.
        coords: Labels for dimensions, given to every group that has the dimension.
        force: Whether to replace a file that is not itself a saved result.
    """
    with atomic_file(path, force=force or _is_result(path)) as draft:
        # Built in memory, since HDF5 crashes the process when a write to disk fails.
        with h5netcdf.File(image := io.BytesIO(), "w") as file:
            file.attrs.update(_root_attributes(attrs or {}))
            for name, variables in groups.items():
                arrays = _labelled(variables, coords or {})
                group = file.create_group(name)
                group.dimensions = _sizes(arrays)
                for variable, (dims, values) in arrays.items():
                    _write_variable(group, variable, dims, values)
        draft.write_bytes(image.getvalue())


def read_groups(
    path: str | os.PathLike[str],
) -> tuple[dict[str, dict[str, tuple[tuple[str, ...], np.ndarray]]], dict[str, Any]]:
    """The groups and attributes that `write_groups` saved. Labels are variables of their groups."""
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}.")
    if not _is_result(path):
        raise InputError(f"{path} is not a result that variorum saved, or it is damaged.")
    with h5netcdf.File(path, "r", decode_vlen_strings=True) as file:
        attrs = {name: np.asarray(value).tolist() for name, value in file.attrs.items()}
        del attrs["format"]
        if (found := attrs.pop("format_version")) > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {found}, and this variorum reads up to {FORMAT_VERSION}. "
                "Upgrade variorum to open it."
            )
        attrs |= {name: json.loads(attrs[name]) for name in json.loads(attrs.pop("json_attributes"))}
        groups = {
            name: {
                key: (variable.dimensions, _read_values(variable))
                for key, variable in group.variables.items()
            }
            for name, group in file.groups.items()
        }
    return groups, attrs


def groups_to_datatree(
    groups: Groups, attrs: Mapping[str, Any] | None = None, *, coords: Mapping[str, Any] | None = None
) -> "xr.DataTree":
    """What `arviz.from_netcdf` would give for the file that `write_groups` makes of the same arguments."""
    import xarray as xr

    datasets = {name: xr.Dataset(_labelled(variables, coords or {})) for name, variables in groups.items()}
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=_root_attributes(attrs or {})), **datasets})


def _is_result(path: str | os.PathLike[str]) -> bool:
    try:
        with h5netcdf.File(path, "r") as file:
            return file.attrs.get("format") == FORMAT
    except OSError:
        return False


def _root_attributes(attrs: Mapping[str, Any]) -> dict[str, Any]:
    """netCDF attributes hold numbers and strings; the rest are stored as JSON."""
    plain = {name: value for name, value in attrs.items() if type(value) in (str, int, float)}
    nested = {
        name: json.dumps(value, default=lambda array: array.tolist())
        for name, value in attrs.items()
        if name not in plain
    }
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "json_attributes": json.dumps(list(nested))}
    return plain | nested | header


def _labelled(
    variables: Variables, coords: Mapping[str, Any]
) -> dict[str, tuple[tuple[str, ...], np.ndarray]]:
    arrays = {name: (tuple(dims), _as_array(values)) for name, (dims, values) in variables.items()}
    sizes = _sizes(arrays)
    # ArviZ selects chains and draws by label.
    labels = {dim: np.arange(sizes[dim]) for dim in ("chain", "draw") if dim in sizes} | dict(coords)
    return {dim: ((dim,), _as_array(labels[dim])) for dim in sizes if dim in labels} | arrays


def _as_array(values: Any) -> np.ndarray:
    # Fixed-width strings would pad every reading to the longest.
    if isinstance(values, list | tuple) and values and isinstance(values[0], str):
        return np.array(values, object)
    array = np.asarray(values)
    return array.astype(object) if array.dtype.kind in "UT" else array


def _sizes(arrays: Mapping[str, tuple[tuple[str, ...], np.ndarray]]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for name, (dims, values) in arrays.items():
        for dim, size in zip(dims, values.shape, strict=True):
            if sizes.setdefault(dim, size) != size:
                raise ValueError(f"{name} has {size} entries along {dim}, where others have {sizes[dim]}.")
    return sizes


def _write_variable(group: h5netcdf.Group, name: str, dims: tuple[str, ...], values: np.ndarray) -> None:
    if values.dtype == object:
        group.create_variable(name, dims, h5py.string_dtype(), data=values)
        return
    stored = values.astype(np.int8) if values.dtype == bool else values
    worth_compressing = stored.dtype.kind in "iu" and stored.size >= _COMPRESS_FROM
    options = {"compression": "gzip", "compression_opts": 1} if worth_compressing else {}
    variable = group.create_variable(name, dims, data=stored, **options)
    if values.dtype == bool:
        variable.attrs["dtype"] = "bool"  # xarray's convention, since netCDF has no booleans


def _read_values(variable: h5netcdf.Variable) -> np.ndarray:
    values = np.asarray(variable[...])
    return values.astype(bool) if variable.attrs.get("dtype") == "bool" else values
