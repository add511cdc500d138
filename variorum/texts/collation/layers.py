"""Sigla that name one hand or state of a manuscript: 424C1, 01*, E (a.c.), N²."""

import re
from collections.abc import Collection
from typing import NamedTuple

_BEFORE = r"a\.? ?c\.?|ante corr\.?"
_AFTER = r"p\.? ?c\.?|post corr\.?|corr\.?\d?|s\.? ?l\.?|(?:in )?m(?:ar)?g\.?|v\.? ?l\.?|alt|m\.? ?[2-9]"
_ANYWHERE = re.compile(
    rf"(?P<first>\*|ᵃᶜ|[ _-]?\(?(?:{_BEFORE})\)?|[ _-]?\(?txt\)?)|[ _-]?\(?(?:{_AFTER})\)?|ᵖᶜ|ᶜ\w?"
)
# After a letter these make other manuscripts (A and Ac, H1 and H2), so they count only after a number.
_AFTER_NUMBER = re.compile(r"(?P<first>T|V|\*V|vid|f\d?|r)|[ _-]?[Cc]\d?[a-c*]?V?(f\d?)?|[AKZL]\d?V?|/\d")
_RAISED = re.compile(r"(?P<first>¹)|[²³⁴⁵⁶⁷⁸⁹]")


class Layer(NamedTuple):
    """`first` says that the layer is what the scribe first wrote, and not a later hand or a margin."""

    manuscript: str
    first: bool


def layers_among(sigla: Collection[str]) -> dict[str, Layer]:
    """The sigla that are layers of others."""
    known = set(sigla)
    return {siglum: layer for siglum in sigla if (layer := layer_of(siglum, known))}


def layer_of(siglum: str, sigla: Collection[str]) -> Layer | None:
    """The manuscript among `sigla` of which `siglum` is a layer, if it is one."""
    for cut in range(len(siglum) - 1, 0, -1):
        base, suffix = siglum[:cut], siglum[cut:]
        if base not in sigla:
            continue
        patterns = (_ANYWHERE, _RAISED, _AFTER_NUMBER) if base[-1].isdigit() else (_ANYWHERE, _RAISED)
        for pattern in patterns:
            if match := pattern.fullmatch(suffix):
                deeper = layer_of(base, sigla)
                return Layer(deeper.manuscript, False) if deeper else Layer(base, bool(match["first"]))
    return None
