"""A small TEI edition of simulated letters, from which a censor struck talk of sickness and of money."""

import random
import re
from pathlib import Path

DEMO_KEYWORDS = {"sickness": ["fever"], "money": ["debt"]}

_SENTENCES = {
    "sickness": (
        "The {fever|cough|pain} came back in the night, and the {doctor|nurse} was sent for.",
        "My {aunt|brother} lies in bed with a {fever|cough}, too weak to take {medicine|broth}.",
        "The doctor says that the {illness|fever} will pass, but the {pain|cough} grows worse.",
        "No medicine has eased the {pain|fever}, and the nurse fears a long illness.",
    ),
    "money": (
        "The {debt|loan|rent} falls due at the {bank|lender's}, and my purse is empty.",
        "I cannot pay the {debt|bill|rent} until my {salary|fee} arrives.",
        "We owe the bank forty pounds, and the interest on the {debt|loan} is unpaid.",
        "The lender will take the {salary|rent} as security for the {loan|debt}.",
    ),
    "travel": (
        "The {coach|carriage} lost a wheel on the road, a mile short of the {inn|bridge|ferry}.",
        "We changed horses at the {inn|border} and went on with the journey before dawn.",
        "My luggage followed by the {ferry|coach}, along the {river|mountain} road.",
    ),
    "garden": (
        "The {roses|lilies} by the {hedge|pond} are in flower, and the garden is full of bees.",
        "We have planted {pear|plum} trees in the orchard and sown seed along the {hedge|wall}.",
        "The gardener is pruning the {roses|trees} and digging the soil round the {pond|lawn}.",
    ),
    "theatre": (
        "The new {play|opera|comedy} filled the theatre, and the {actors|singers} had long applause.",
        "In the last {scene|act} the curtain stuck, and the {actors|singers} fled the stage.",
        "I have tickets for the {comedy|opera}, which they rehearse daily at the theatre.",
    ),
}
_SLIPS = {
    " the ": " t<subst><del>eh</del><add>he</add></subst> ",
    ", and ": ", <subst><del>but</del><add>and</add></subst> ",
    " is ": " is <del>quite</del> ",
    " have ": " have <add>now</add> ",
}
_LETTER = """<TEI xmlns="http://www.tei-c.org/ns/1.0">
<teiHeader>
<fileDesc>
<titleStmt><title>Simulated letter {number}</title></titleStmt>
<publicationStmt><p>Made by variorum.</p></publicationStmt>
<sourceDesc><p>None.</p></sourceDesc>
</fileDesc>
<profileDesc>
<langUsage><language ident="en"/></langUsage>
<handNotes>
<handNote xml:id="ink" scribe="author"/>
<handNote xml:id="red" scribe="censor"/>
<handNote xml:id="pencil" scribe="archivist"/>
</handNotes>
</profileDesc>
</teiHeader>
<text><body>
<fw><add hand="#pencil">{number}</add></fw>
<p><handShift new="#ink"/>Dear friend,</p>
{paragraphs}
</body></text>
</TEI>
"""


def write_demo_edition(folder: Path, *, num_letters: int = 40, seed: int = 0) -> list[Path]:
    """Write one TEI file for each letter into `folder`, and give their paths."""
    rng = random.Random(seed)
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"letter{number:02}.xml" for number in range(1, num_letters + 1)]
    for number, path in enumerate(paths, 1):
        paragraphs = "\n".join(_paragraph(theme, rng) for theme in rng.sample(list(_SENTENCES), 4))
        path.write_text(_LETTER.format(number=number, paragraphs=paragraphs), encoding="utf-8")
    return paths


def _paragraph(theme: str, rng: random.Random) -> str:
    sentences = []
    for pattern in rng.sample(_SENTENCES[theme], 3):
        sentence = re.sub(r"\{(.*?)\}", lambda slot: rng.choice(slot[1].split("|")), pattern)
        if rng.random() < 0.1:
            sentence = sentence.replace(*rng.choice(list(_SLIPS.items())), 1)
        sentences.append(sentence)
    if rng.random() < (0.55 if theme in DEMO_KEYWORDS else 0.03):
        first, last = sorted(rng.choices(range(3), k=2))
        sentences[first] = f'<del hand="#red">{sentences[first]}'
        sentences[last] += "</del>"
    return "<p>{}</p>".format("\n".join(sentences))
