"""The trees of a NEXUS file, as MrBayes, BEAST, PAUP and Mesquite write them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from variorum.errors import InputError
from variorum.formats.matrices.nexus_blocks import (
    QUOTED,
    WORD,
    blocks_of,
    unquoted,
    without_comments,
    words_of,
)
from variorum.formats.stemmata.newick import newick_label, to_newick
from variorum.texts.stemma import Stemma

_TREE = re.compile(rf"((?:{QUOTED}|\[[^\]]*\]|[^=])*+)=(.*)", re.DOTALL)


def nexus_trees(text: str) -> list[tuple[str, dict[str, str]]]:
    """Each tree in Newick, with the sigla for which its tokens stand."""
    taxa: list[str] = []
    trees, names = [], []
    for block in blocks_of(text):
        taxa = words_of(block.get("taxlabels")) or taxa
        entries = groupby(WORD.findall(block.get("translate")), ",".__eq__)
        pairs = [list(map(unquoted, words)) for is_comma, words in entries if not is_comma]
        # With no table, a tree may still give a taxon by its number.
        numbered = {str(n): taxon for n, taxon in enumerate(taxa, 1) if str(n) not in taxa}
        sigla = {token: " ".join(name) for token, *name in pairs} or numbered
        for command, rest in block.commands:
            if command in ("tree", "utree") and (tree := _TREE.match(rest)):
                names.append(without_comments(tree[1]).strip())
                trees.append(("[&U]" * (command == "utree") + tree[2] + ";", sigla))
    if not trees:
        raise InputError("This NEXUS file has no tree.")
    # MrBayes may write its consensus twice under one name: with support, then without.
    return trees[:1] if len(names) == 2 and names[0] == names[1] and names[0].startswith("con_") else trees


def to_nexus_trees(stemmata: Sequence[Stemma]) -> str:
    """A trees block, with the edges' rates as lengths. A survivor with copies labels an inner node."""
    taxa = stemmata[0].witnesses
    trees = (
        f"  TREE draw_{n} = {to_newick(replace(x, changes=x.rates)).strip()}"
        for n, x in enumerate(stemmata, 1)
    )
    header = [
        "BEGIN TAXA;",
        f"  DIMENSIONS NTAX={len(taxa)};",
        f"  TAXLABELS {' '.join(map(newick_label, taxa))};",
    ]
    return "\n".join(["#NEXUS", *header, "END;", "BEGIN TREES;", *trees, "END;", ""])
