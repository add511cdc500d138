"""`variorum inspect`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from variorum.cli.reading import DEFAULT_READING, ReadingOptions


def inspect(
    *inputs: Path,
    json: Annotated[bool, Parameter(negative=())] = False,
    kind: Literal["auto", "collation", "edition"] = "auto",
    reading: ReadingOptions = DEFAULT_READING,
) -> None:
    """Show what is read from a collation or an edition, and what is set aside and why.

    Args:
        inputs: A collation, a folder of transcriptions, or the files or folders of an edition.
        json: Print JSON.
        kind: What to read the input as.
    """
    from json import dumps

    import variorum
    from variorum.formats.input_kinds import kinds_of
    from variorum.reports.inspection import describe_collation, describe_corpus

    if not inputs or (kind == "collation" and len(inputs) > 1):
        raise variorum.InputError("Name one collation, or the files or folders of an edition.")
    if missing := [path for path in inputs if not path.exists()]:
        raise variorum.InputError(f"There is no file or folder {missing[0]}.")
    kinds = kinds_of(inputs) if kind == "auto" else {kind}
    facts: dict[str, Any] = {"format_version": 1, "notes": []}
    if "collation" in kinds:
        facts |= describe_collation(reading.read(inputs[0]))
    elif reading != ReadingOptions(encoding=reading.encoding):
        raise variorum.InputError(
            "The input was taken as an edition, to which options for collations do not apply."
        )
    if "edition" in kinds:
        edition = describe_corpus(variorum.read_corpus(inputs, encoding=reading.encoding))
        facts |= edition | {"notes": facts["notes"] + edition["notes"]}
    print(dumps(facts, indent=2) if json else "\n".join(_lines(facts)))


def _lines(facts: dict[str, Any]) -> Iterator[str]:
    if "witnesses" in facts:
        yield (
            f"{len(facts['witnesses']):,} witnesses, {facts['units']:,} units; "
            f"the witnesses differ in {facts['variant_units']:,}.\n"
        )
        width = max(len("witness"), *map(len, facts["witnesses"]))
        yield f"{'witness':<{width}}  survives  lacunae  omissions  ambiguous" + "  date" * bool(
            facts["dates"]
        )
        for siglum in facts["witnesses"]:
            date = "-".join(map(str, dict.fromkeys(facts["dates"].get(siglum, ()))))
            yield (
                f"{siglum:<{width}}  {facts['coverage'][siglum]:>8.1%}  {facts['lacunae'][siglum]:>7,}  "
                f"{facts['omissions'][siglum]:>9,}  {facts['ambiguous'][siglum]:>9,}  {date}"
            ).rstrip()
        yield ""
        if facts["unit_types"]:
            yield "types: " + ", ".join(f"{name} {count:,}" for name, count in facts["unit_types"].items())
    if "documents" in facts:
        yield ", ".join(f"{name}: {facts[name]:,}" for name in ("documents", "tokens", "modifications"))
        for name in ("kinds", "languages"):
            yield f"{name}: " + (
                ", ".join(f"{key} {count:,}" for key, count in facts[name].items()) or "none"
            )
        yield from (f"Skipped: {reason}" for reason in facts["skipped"].values())
    yield from facts["notes"]
