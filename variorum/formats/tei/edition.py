"""The documents of a TEI edition as drafts."""

from collections.abc import Iterator

from variorum.formats.tei.changes import read_changes
from variorum.formats.tei.header import declared_hands, describe, headers_of, main_hand
from variorum.formats.tei.markup import identifier
from variorum.formats.tei.sources import TeiFile, transcription_of
from variorum.texts.corpus.drafts import Draft
from variorum.texts.corpus.hands import Hand


def tei_drafts(file: TeiFile, name: str) -> Iterator[Draft]:
    """One draft for each TEI document in a file."""
    documents = file.documents()
    persons = {identifier(person): person for person in file.root.iter("{*}person", "{*}org")}
    for number, tei in enumerate(documents, 1):
        headers = headers_of(tei)
        parts, notes = transcription_of(tei)
        label = name if len(documents) == 1 else f"{name}#{identifier(tei) or number}"
        document = describe(label, parts, headers)
        hands = declared_hands(headers, document, persons)
        draft = read_changes(
            tei, parts, document, hands=hands, main_hand=main_hand(headers), place_fn=file.place
        )
        used = {edit.hand for edit in draft.edits} - {""}
        noting = {aside.hand for aside in draft.document.asides} - {""}
        notes += draft.notes
        if hands and (unknown := sorted(used - hands.keys())):
            notes.append(
                f"the header does not declare the hand {', '.join(unknown)}, so its role is unknown."
            )
        yield draft._replace(
            notes=(*(file.notes if number == 1 else ()), *notes),
            hands={hand: hands.get(hand) or Hand(person=hand) for hand in sorted(used | noting)},
        )
