"""Semstem: structural EM over stemmata with lost manuscripts (Roos and Zou 2011)."""

from variorum.inference.semstem.structural_em import (
    PAPER,
    Info,
    Problem,
    Search,
    State,
    exact_work,
    expectations,
    init,
    prepare,
    search,
    stemma,
    step,
)

__all__ = [
    "PAPER",
    "Info",
    "Problem",
    "Search",
    "State",
    "exact_work",
    "expectations",
    "init",
    "prepare",
    "search",
    "stemma",
    "step",
]
