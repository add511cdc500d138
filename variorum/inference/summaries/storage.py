"""A stemma fit as groups of arrays: for ArviZ, and for saving without pickle."""

import os
from dataclasses import asdict
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from variorum.errors import InputError
from variorum.formats.netcdf import groups_to_datatree, read_groups, write_groups
from variorum.inference.summaries.convergence import Convergence
from variorum.inference.summaries.reconstruction import Reconstruction
from variorum.inference.summaries.record import ChainRecord, Contamination, StemmaRecord
from variorum.texts.collation import Collation, Inset
from variorum.texts.sites import Habit
from variorum.texts.stemma import Stemma

if TYPE_CHECKING:
    import xarray as xr

_PADDING = -2
_SINCE_VERSION_2 = ("arrows", "contamination_support")
_CHAIN_DIMS = (*[("chain", "draw", "fork")] * 2, ("chain", "direction", "coordinate"), ("witness", "site"))
_CHECKS = ("observed_data", "log_likelihood", "posterior_predictive")


def unit_coordinates(collation: Collation) -> Any:
    """The units' own labels where they tell units apart, or else numbers from 1."""
    labels = collation.unit_labels
    return (
        list(labels) if labels and len(set(labels)) == len(labels) else np.arange(1, collation.num_units + 1)
    )


def posterior_variables(trace: Any, named_dims: Any = None) -> dict[str, Any]:
    def dims(name: str, values: np.ndarray) -> tuple[str, ...]:
        own = (named_dims or {}).get(name) or [f"{name}_dim_{axis}" for axis in range(values.ndim - 2)]
        return ("chain", "draw", *own)

    return {name: (dims(name, values), values) for name, values in trace.items()}


def _arviz_parts(fit: StemmaRecord) -> tuple[dict[str, Any], dict[str, Any]]:
    stemma = fit.stemma
    edges = {"changes": (("edge",), stemma.changes)}
    if stemma.support is not None:
        edges["support"] = (("edge",), stemma.support)
    data = {"states": (("witness", "unit"), fit.collation.states), **edges}
    groups = {"posterior": posterior_variables(fit.trace, fit.dims), **fit.checks, "constant_data": data}
    coords = {
        **fit.coords,
        "witness": fit.collation.witnesses,
        "node": stemma.names,
        "edge": [f"{parent} -> {child}" for parent, child in stemma.named_edges],
        "unit": unit_coordinates(fit.collation),
    }
    return groups, coords


def stemma_datatree(fit: StemmaRecord) -> "xr.DataTree":
    groups, coords = _arviz_parts(fit)
    return groups_to_datatree(groups, {"model": "stemma", "method": fit.method}, coords=coords)


def save_stemma_fit(fit: StemmaRecord, path: str | os.PathLike[str], *, force: bool) -> None:
    collation, stemma = fit.collation, fit.stemma
    groups, coords = _arviz_parts(fit)
    trees = np.full((len(fit.draws), max(map(len, fit.draws), default=0)), _PADDING, np.int16)
    for row, parents in zip(trees, fit.draws, strict=True):
        row[: len(parents)] = parents
    groups["fit"] = {
        "edge_nodes": (("edge", "end"), stemma.edges),
        "rate": (("node",), np.array([fit.rates[name] for name in stemma.names])),
        "reading": (("reading",), [text for readings in collation.readings for text in readings]),
        "num_readings": (("unit",), np.array([len(readings) for readings in collation.readings])),
        "probability": (("node", "variant_reading"), fit.reconstruction.probabilities),
    }
    if fit.draws:
        groups["fit"]["tree_parents"] = (("tree", "tree_node"), trees)
    if fit.chains:
        groups["chains"] = dict(
            zip(fit.chains._fields, zip(_CHAIN_DIMS, fit.chains, strict=True), strict=True)
        )
    kept = ("unit_labels", "shared_text", "symbolic", "notes", "unit_types", "unit_weights")
    details = {name: getattr(collation, name) for name in kept}
    attrs = {
        "model": "stemma",
        "collation": details
        | {"insets": list(collation.insets.items())}
        | {"dates": dict(collation.dates), "ambiguous": list(collation.ambiguous.items())},
        "stemma": {name: getattr(stemma, name) for name in ("rooted", "contamination", *_SINCE_VERSION_2)},
        "habits": fit.habits,
        "recurrence": fit.recurrence,
        "dims": fit.dims,
        "coords": fit.coords,
        "contamination": [asdict(case) for case in fit.contamination],
        "convergence": fit.convergence and asdict(fit.convergence),
        **{
            name: getattr(fit, name)
            for name in ("method", "log_likelihood", "parameters", "settings", "root_probabilities", "notes")
        },
    }
    write_groups(path, groups, attrs, coords=coords, force=force)


def load_stemma_fit[Fit: StemmaRecord](path: str | os.PathLike[str], fit_class: type[Fit]) -> Fit:
    groups, attrs = read_groups(path)
    if attrs.get("model") != "stemma" or "fit" not in groups:
        raise InputError(f"{path} does not hold a stemma fit.")
    arrays = {
        name: values for group in ("constant_data", "fit") for name, (_, values) in groups[group].items()
    }
    details, texts, names = attrs["collation"], iter(arrays["reading"]), tuple(arrays["node"])
    collation = Collation(
        tuple(arrays["witness"]),
        tuple(tuple(islice(texts, count)) for count in arrays["num_readings"].tolist()),
        arrays["states"],
        ambiguous={tuple(cell): tuple(choices) for cell, choices in details["ambiguous"]},
        dates={siglum: tuple(years) for siglum, years in details["dates"].items()},
        insets={unit: Inset(*inset) for unit, inset in details.get("insets", ())},
        symbolic=details["symbolic"],
        # Fits that were saved before units had types and weights lack both.
        unit_types=tuple(map(tuple, details.get("unit_types", ()))),
        unit_weights=tuple(details.get("unit_weights", ())),
        unit_labels=tuple(details["unit_labels"]),
        shared_text=tuple(details["shared_text"]),
        notes=tuple(details["notes"]),
    )
    stemma = Stemma(
        names,
        np.arange(len(names)) < collation.num_witnesses,
        arrays["edge_nodes"],
        np.array(attrs["stemma"]["contamination"], int).reshape(-1, 2),
        attrs["stemma"]["rooted"],
        arrays["changes"],
        arrays.get("support"),
        *(None if (x := attrs["stemma"].get(name)) is None else np.array(x) for name in _SINCE_VERSION_2),
    )
    return fit_class(
        collation=collation,
        stemma=stemma,
        rates=dict(zip(names, arrays["rate"].tolist(), strict=True)),
        reconstruction=Reconstruction(collation, arrays["probability"]),
        trace={name: values for name, (dims, values) in groups["posterior"].items() if len(dims) > 1},
        draws=tuple(row[row != _PADDING].astype(int) for row in arrays.get("tree_parents", ())),
        contamination=tuple(
            Contamination(
                **case
                | {
                    "stretches": tuple(map(tuple, case["stretches"])),
                    "borrowed": tuple(case.get("borrowed", ())),
                }
            )
            for case in attrs["contamination"]
        ),
        habits=tuple(map(Habit._make, attrs.get("habits", ()))),
        dims=attrs.get("dims", {}),
        coords=attrs.get("coords", {}),
        chains=ChainRecord._make(groups["chains"][x][1] for x in ChainRecord._fields)
        if "chains" in groups
        else None,
        recurrence=attrs.get("recurrence"),
        convergence=attrs["convergence"] and Convergence(**attrs["convergence"]),
        notes=tuple(attrs["notes"]),
        checks_fn={name: groups[name] for name in _CHECKS if name in groups}.copy,
        **{
            name: attrs[name]
            for name in ("method", "log_likelihood", "parameters", "settings", "root_probabilities")
        },
    )
