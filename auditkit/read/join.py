"""Chunks as one ledger."""

from collections.abc import Collection
from dataclasses import replace
from itertools import chain

import pandas as pd

from auditkit.records.ledger import Ledger


def join(chunks: list[Ledger], unnamed: Collection[str]) -> Ledger:
    """The whole, without those `unnamed` columns in which no record has anything."""
    table = pd.concat([chunk.table for chunk in chunks])
    unreadable: dict[str, dict[int, str]] = {}
    for name, cells in chain.from_iterable(chunk.unreadable.items() for chunk in chunks):
        unreadable.setdefault(name, {}).update(cells)
    idle = {name for name in unnamed if name not in unreadable and table[name].isna().all()}
    kinds = {
        name: kind for chunk in chunks for name, kind in chunk.kinds.items() if name not in idle
    }
    colored = [chunk.colored for chunk in chunks if chunk.colored is not None]
    return replace(
        chunks[-1],
        table=table[list(kinds)],
        kinds=kinds,
        places=pd.concat([chunk.places for chunk in chunks]),
        sources=tuple(
            replace(
                source,
                positions={name: at for name, at in source.positions.items() if name in kinds},
            )
            for source in chunks[-1].sources
        ),
        set_aside=tuple(entry for chunk in chunks for entry in chunk.set_aside),
        unreadable=unreadable,
        colored=pd.concat(colored) if colored else None,
        choices=tuple(dict.fromkeys(choice for chunk in chunks for choice in chunk.choices)),
        sum_checks=tuple(check for chunk in chunks for check in chunk.sum_checks),
        warnings=tuple(dict.fromkeys(warning for chunk in chunks for warning in chunk.warnings)),
    )
