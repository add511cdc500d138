"""What preprocessing knows about particular languages."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


LANGUAGE_CODES = {
    "deu": "de", "ger": "de", "eng": "en", "fra": "fr", "fre": "fr", "lat": "la", "ita": "it", "spa": "es",
    "nld": "nl", "dut": "nl", "por": "pt", "rus": "ru", "swe": "sv", "dan": "da", "fin": "fi", "pol": "pl",
}  # fmt: skip

# The published English list holds hundreds of words such as "home", "fire" and "ill", so this replaces it.
OWN_STOP_WORDS = {
    "en": _words("""
        a about above across after again against ago all almost alone along already also although always am
        amid among amongst an and another any anyone anything are around as at away back be because been
        before behind being below beneath beside besides between beyond both but by can cannot could did do
        does doing done doth down during each either else enough ere etc even ever every everything except
        far few for forth from further get go had has hast hath have having he hence her here hers herself
        him himself his how however i if in indeed into is it its itself just least less lest let like many
        may me merely might mine more moreover most mr mrs much must my myself nay nearly neither never
        nevertheless no none nor not nothing now o of off often oh on once one only onto or other otherwise
        ought our ours ourselves out over own perhaps quite rather really same several shall she should
        since so some something sometimes somewhat soon still such than that the thee their theirs them
        themselves then thence there thereby therefore these they thine this those thou though through
        throughout thus thy till to together too toward towards under unless until unto up upon us very was
        we well were what whatever when whence whenever where whereas wherein wherever whether which while
        whilst who whoever whom whose why will with within without would ye yes yet you your yours yourself
    """),
}

# Entries of the published lists that say what a passage is about.
NOT_STOP_WORDS = {
    "de": _words("""
        beispiel bekannt dank dasein ehrlich ende ernst gott jahr jahre jahren leide mann mensch menschen
        mittel morgen ordnung sache satt schlecht schluss suche tag tage tagen tat teil uhr zeit
    """),
    "fr": _words("""
        beau dos droite effet essai état force gens mine mot parole pièce retour sein sujet valeur vif
    """),
}

NEGATIONS = {
    "de": _words("nicht nichts kein nie niemals niemand"),
    "en": _words("not no never nothing none cannot"),
    "fr": _words("pas jamais rien aucun"),
    "it": _words("non mai niente"),
    "la": _words("non numquam nihil"),
}

# Old spellings as (pattern, modern). A rewriting counts only where it gives a word of the dictionary.
# Those in the first table are tried even where the dictionary has the old spelling too.
CERTAIN_SPELLINGS = {
    "de": (("([tT])h", r"\1"), ("([aeAE])y", r"\1i"), ("niß$", "nis")),
    "fr": (("oient$", "aient"), ("(?<=...)oit$", "ait")),
    "en": (("['’]d$", "ed"),),
}
POSSIBLE_SPELLINGS = {
    "de": (
        ("ß", "ss"), ("ss", "ß"), ("ß", "s"), ("y", "i"), ("c(?=[eiä])", "z"), ("c(?![hk])", "k"),
        ("^C(?=[eiä])", "Z"), ("^C(?!h)", "K"), ("ir(?=e|t|u)", "ier"), ("[aA]e", "ä"), ("[oO]e", "ö"),
        ("[uU]e", "ü"), ("dt", "t"), ("(?<=[aeiouäöü])h(?=[lmnr])", ""), ("ie", "i"), ("(?<=[lnr])ck", "k"),
        ("(?<=[aeiouäöü])k", "ck"), ("(?<=[aeiouäöü])z", "tz"), (r"([aeo])\1", r"\1"), ("aü", "äu"),
        ("(?<=[aeiouäöü])([mnf])(?=[tn]|$)", r"\1\1"), ("['’]", "e"),
    ),
    "fr": (
        ("o([iî])(?=[st]$|ss|t?re$|bl)", r"a\1"), ("(?<=[ae])ns$", "nts"), ("y", "i"), ("ez$", "és"),
        ("^sç", "s"), ("^tems$", "temps"), ("e(?=[^aeiouéè][aeiouéè].)", "é"), ("e(?=[tm]e?s?$|tre)", "ê"),
        ("[eé](?=[^aeiou]{1,2}es?$)", "è"), ("é(?=.e)", "e"), (r"([lptmn])\1", r"\1"), ("û", "u"),
    ),
    "en": (
        ("['’]s$", ""), ("['’]", "e"), ("['’](?=e)", "v"), ("ick$", "ic"), ("^([a-z].+)ie$", r"\1y"),
        ("^([a-z].+)e$", r"\1"), ("^v(?=[^aeiou])", "u"), ("(?<=[aeiou])u(?=[aeiou])", "v"), ("vv", "w"),
        ("ll$", "l"), ("eth$", "es"),
    ),
    "la": (("j", "i"), ("v", "u"), ("(?<=[aeiou])u(?=[aeiou])|^u(?=[aeiou])", "v"), ("ci(?=[aou])", "ti")),
}  # fmt: skip
