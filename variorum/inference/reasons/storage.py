"""What a fit has learnt, as groups of a netCDF file."""

from dataclasses import asdict
from typing import Any

import numpy as np

from variorum.inference.reasons.findings import Causes
from variorum.inference.reasons.learnt import NUM_DRAWS, Learnt
from variorum.inference.reasons.manners import Manners
from variorum.inference.reasons.places import Layout
from variorum.inference.reasons.subjects import Run
from variorum.models.reasons.model import BUILT_IN_PARTS, PART_NAMES, ReasonModel

type Arrays = dict[str, dict[str, Any]]

_PLAIN = ("words", "anchors", "loadings", "tendency", "base_rate", "usual_shares")


def pack(learnt: Learnt) -> tuple[Arrays, dict[str, Any]]:
    """Groups of arrays, and attributes."""
    model = learnt.model
    arrays = {
        "subjects_learnt": {name: value for name in _PLAIN if (value := getattr(learnt, name)) is not None},
        "counts": _stacked([run.counts for run in learnt.runs]),
        "rates": _stacked(learnt.draws),
        "fixed": model.fixed,
        "layout": learnt.layout._asdict(),
        "manners": learnt.manners._asdict(),
    }
    chosen = {name: getattr(model, name) for name in PART_NAMES}
    return arrays, {
        "causes": learnt.causes,
        "parts": {name: part and (type(part).__name__, asdict(part)) for name, part in chosen.items()},
        "whole_modifications": model.whole_modifications,
    }


def unpack(arrays: Arrays, attrs: dict[str, Any]) -> Learnt | None:
    """None for a file of format version 1, whose model was another."""
    if "causes" not in attrs:
        return None
    chosen: dict[str, Any] = {name: saved and _restore_part(*saved) for name, saved in attrs["parts"].items()}
    model = ReasonModel(**chosen, whole_modifications=attrs["whole_modifications"], fixed=arrays["fixed"])
    reasons, subjects, manners = attrs["causes"]
    plain: dict[str, Any] = {name: arrays["subjects_learnt"].get(name) for name in _PLAIN}
    return Learnt(
        model=model,
        causes=Causes(tuple(reasons), subjects, manners),
        layout=Layout(**arrays["layout"]),
        manners=Manners(**arrays["manners"]),
        runs=[Run(counts) for counts in _unstacked(arrays["counts"])],
        draws=_unstacked(arrays["rates"]) or [{}] * NUM_DRAWS,
        **plain | {"words": tuple(plain["words"])},
    )


def _stacked(draws: list[dict[str, Any]]) -> dict[str, np.ndarray]:
    return {site: np.array([draw[site] for draw in draws]) for site in draws[0]}


def _unstacked(arrays: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    return [dict(zip(arrays, draw, strict=True)) for draw in zip(*arrays.values(), strict=True)]


def _restore_part(name: str, settings: dict[str, Any]) -> Any:
    part: Any = {part.__name__: part for part in BUILT_IN_PARTS}[name]
    return part(
        **{key: tuple(value) if isinstance(value, list) else value for key, value in settings.items()}
    )
