"""An edition as tokens with their deletions and additions."""

from variorum.texts.corpus.corpus import KINDS, UNMODIFIED, Action, Corpus, Document, Mark, Modification

__all__ = ["KINDS", "UNMODIFIED", "Action", "Corpus", "Document", "Mark", "Modification"]
