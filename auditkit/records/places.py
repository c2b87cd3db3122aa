"""How a row's place is written."""

from collections.abc import Sequence

from auditkit.records.ledger import Source


def source_prefixes(sources: Sequence[Source], name_files: bool = False) -> list[str]:
    """For each source, what goes before a row number to tell it from the others: "May.xlsx "."""
    files = [source.path.name if source.path else "table" for source in sources]
    sheets = [source.sheet or "" for source in sources]
    telling = [files] if name_files or len(set(files)) > 1 else []
    telling += [sheets] if len(set(sheets)) > 1 else []
    return [
        "".join(f"{names[at]} " for names in telling if names[at]) for at in range(len(sources))
    ]
