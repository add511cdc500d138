"""Small words and numbers whose exchange changes what is said: her for my, may for must, 5000 for 50."""

import re
from collections.abc import Sequence
from functools import cache

from variorum.texts.corpus.lemmas import Analysis

_NUMBER = re.compile(r"\W*(\d[\d,.]{0,17})\W*")
_SLIP = 0.1
"""A number that changes by less than this share, as a day or a year does, was set right."""

# Each line holds senses that exclude each other, between bars. A star stands for the language's endings.
_CONTRASTS = {
    "en": """
        i me my mine myself | we us our* ourselves \
            | you your* yourself thou thee thy thine ye \
            | he him his himself | she her* herself | they them their* themselves
        must | may might | can could cannot | should ought | shall will would
        one once first | two twice second | three third | four* \
            | five fifth | six* | seven* | eight | nine | ten*
        all every each everything | some several something | many much most | few little | none no nothing
        always ever | often | sometimes | seldom | never
        before | after
        above over | below under beneath
        with | without | against
        up | down
        here | there
        more | less
    """,
    "de": """
        ich mich mir mein* | wir uns unser* | du dich dir dein* | euch euer eur* \
            | er ihn ihm sein* | sie ihr* ihnen
        muss* muß* müss* müß* | darf* dürf* durf* | kann* könn* konn* | soll* | will* woll* | mag* möch*
        eins erst* | zwei* beid* | drei dritt* | vier* | fünf* | sechs* | sieben* | acht* | neun* \
            | zehn* | elf* | zwölf* | zwanzig
        all* jed* | einig* manch* | viel* | wenig* | kein* nichts
        immer stets | oft | manchmal selten | nie niemals
        gestern damals früher | heute jetzt | morgen später bald
        vor | nach
        über oben | unter unten
        mit | ohne | gegen
        mehr | weniger
        groß* gross* | klein*
        lang* | kurz*
        ja | nein
    """,
    "fr": """
        je me moi mon ma mes mien* | nous notre nos | tu te toi ton ta tes vous votre vos \
            | il son sa ses | elle | ils elles eux leur*
        dois doit doivent devra devrait | peux peut peuvent pourrais pourrait pouvait \
            | veux veut veulent
        premier première | deux | trois | quatre | cinq | six | sept | huit | neuf | dix \
            | onze | douze | treize | quatorze | quinze | seize \
            | vingt | trente | quarante | cinquante | soixante | cent | mille
        tout* tous chaque | quelque* plusieurs | beaucoup | peu | aucun* rien
        toujours | souvent | parfois rarement | jamais
        avant | après
        sur dessus | sous dessous
        avec | sans | contre
        plus | moins
    """,
    "it": """
        io mi me mio mia miei mie | noi nostr* | tu ti te tuo tua tuoi tue voi vostr* \
            | egli lui | ella lei | loro essi
        devo deve devono | posso può possono | voglio vuole vogliono
        due | tre | quattro | cinque | sei | sette | otto | nove | dieci | venti | cento | mille
        tutt* ogni | alcun* qualche | molt* | poc* | nessun*
        sempre | spesso | mai
        prima | dopo
        sopra | sotto
        con | senza | contro
        più | meno
    """,
    "la": """
        ego me mihi me* | nos nobis noster nostr* | tu te tibi tu* | vos vobis vester vestr* | eius su*
        unus | duo | tres | quattuor | quinque | sex | septem | octo | novem | decem | centum | mille
        semper | saepe | numquam
        ante | post
        super supra | sub infra
        cum | sine | contra
    """,
}
_ENDINGS = {
    "en": "s th",
    "de": "e em en er es st t te tem ten ter tes",
    "fr": "e s es",
    "it": "o a i e hi he",
}
_ENDINGS["la"] = "us a um i ae o am os as is"


@cache
def _senses(language: str) -> dict[str, set[tuple[int, int]]]:
    """For each word, the contrasts that it is part of and its side in each."""
    senses: dict[str, set[tuple[int, int]]] = {}
    for contrast, line in enumerate(_CONTRASTS.get(language, "").splitlines()):
        for side, words in enumerate(line.split("|")):
            for word in words.split():
                for ending in ["", *_ENDINGS[language].split()] if word.endswith("*") else [""]:
                    senses.setdefault(word.rstrip("*") + ending, set()).add((contrast, side))
    return senses


def changes_sense(before: Sequence[Analysis], after: Sequence[Analysis], language: str) -> bool:
    """Whether another person, number, degree or the like takes the place of one."""
    if not before or not after:
        return False
    senses = _senses(language)
    old, new = (
        {sense for word in side for sense in senses.get(word.spelling, ())} for side in (before, after)
    )
    return bool({contrast for contrast, _ in old - new} & {contrast for contrast, _ in new - old})


def changes_amount(deleted: str, added: str) -> bool:
    """Whether one number takes the place of another, and is far from it."""
    numbers = [_NUMBER.fullmatch(deleted), _NUMBER.fullmatch(added)]
    amounts = [int(re.sub(r"\D", "", number[1])) for number in numbers if number]
    return len(amounts) == 2 and abs(amounts[0] - amounts[1]) >= _SLIP * max(1, *amounts)
