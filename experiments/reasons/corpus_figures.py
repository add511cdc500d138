"""Table 1 and Figures 4 and 5 of Lassner (2017), from the Berlin edition.

python experiments/reasons/corpus_figures.py DATA --out FOLDER
"""

from pathlib import Path

import cyclopts
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

import variorum
from variorum.texts.corpus import KINDS, Corpus, Modification
from variorum.texts.corpus.kinds import LONG
from variorum.texts.corpus.word_states import WORD

LETTERS = {
    "Brief004ChamissoandeLaFoye.xml": "Letter 4, Chamisso to de La Foye",
    "Brief14DorotheaTieckanUechtritz.xml": "Letter 14, Dorothea Tieck to Uechtritz",
}
STATES = {"unchanged": "#e4e2dc", "deleted": "#d55e00", "added": "#0072b2"}
TOKENS_PER_ROW = 90


def length(change: Modification) -> int:
    return max(len(WORD.findall(change.before)), len(WORD.findall(change.after)))


def is_whole_word(change: Modification) -> bool:
    words = [WORD.findall(text) for text in (change.deleted, change.added, change.before, change.after)]
    return any(words) and words[:2] == words[2:]


def table_1(corpus: Corpus) -> str:
    kept, content = ~corpus.stop_word, corpus.touched_by("content")
    rows = {
        "documents": (corpus.num_documents, len(np.unique(corpus.document[kept]))),
        "tokens": (corpus.num_tokens, kept.sum()),
        "vocabulary": (len(corpus.forms), len(np.unique(corpus.lemma[kept]))),
        "modifications": (corpus.num_modifications, sum(m.kind == "content" for m in corpus.modifications)),
        "modified tokens": (corpus.touched_by(*KINDS).sum(), (content & kept).sum()),
    }
    lines = ["| | as read | lemmas, no stop words, content only |", "|---|---|---|"]
    return "\n".join(lines + [f"| {name} | {raw:,} | {left:,} |" for name, (raw, left) in rows.items()])


def figure_4(corpus: Corpus) -> Figure:
    names = [document.name for document in corpus.documents]
    state = np.where(corpus.deleted, 1.0, 2.0 * corpus.added)
    grids = []
    for name in LETTERS:
        tokens = state[corpus.document == names.index(name)]
        padded = np.pad(tokens, (0, -len(tokens) % TOKENS_PER_ROW), constant_values=np.nan)
        grids.append(padded.reshape(-1, TOKENS_PER_ROW))
    figure = Figure(figsize=(9, 6), layout="constrained")
    panels = figure.subplots(2, height_ratios=[len(grid) for grid in grids])
    for axes, grid, title in zip(panels, grids, LETTERS.values(), strict=True):
        axes.pcolormesh(
            grid[::-1], cmap=ListedColormap(list(STATES.values())), vmin=0, vmax=2, ec="white", lw=0.3
        )
        axes.set_title(title, loc="left")
        axes.set_axis_off()
    handles = [Patch(color=colour, label=name) for name, colour in STATES.items()]
    figure.legend(
        handles=handles, loc="outside lower center", ncols=3, frameon=False, title="One cell is one token"
    )
    return figure


def figure_5(lengths: np.ndarray) -> Figure:
    figure = Figure(figsize=(7, 3.5), layout="constrained")
    axes = figure.subplots()
    # Stems, since bars one token wide vanish on a logarithmic axis.
    found, counts = np.unique(lengths, return_counts=True)
    axes.vlines(found, 0.7, counts, color=STATES["added"], lw=1)
    axes.plot(found, counts, ".", color=STATES["added"])
    axes.axvline(LONG - 0.5, color=STATES["deleted"], ls="--")
    axes.set(xscale="log", yscale="log", xlabel="length in tokens", ylabel="modifications of whole words")
    axes.set_title(f"{np.mean(lengths < LONG):.0%} are shorter than {LONG} tokens", loc="left")
    return figure


def main(data: Path, *, out: Path = Path("figures")) -> None:
    corpus = variorum.read_corpus(data / "editions" / "berlin")
    lengths = np.array([length(change) for change in corpus.modifications if is_whole_word(change)])
    print(table_1(corpus), end="\n\n")
    print(", ".join(f"{sum(m.kind == kind for m in corpus.modifications):,} {kind}" for kind in KINDS))
    print(
        f"{np.mean(lengths < LONG):.1%} of {len(lengths):,} whole-word modifications are under {LONG} tokens"
    )
    print(f"The longest have {', '.join(map(str, np.sort(lengths)[-3:]))} tokens")
    out.mkdir(parents=True, exist_ok=True)
    figure_4(corpus).savefig(out / "figure_4.png", dpi=120)
    figure_5(lengths).savefig(out / "figure_5.png", dpi=120)


if __name__ == "__main__":
    cyclopts.run(main)
