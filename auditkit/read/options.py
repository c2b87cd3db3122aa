"""What the settings and the caller ask of the columns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

from auditkit.errors import find_name, fold
from auditkit.read.formats.grid import Footprint, Place
from auditkit.records.ledger import Kind
from auditkit.settings import Settings

LESS, SIGNED_BY = " less ", " signed by "  # join the two names in that of the net column


@dataclass(frozen=True)
class ReadOptions:
    """The settings, with the kinds of column that a model or another file expects."""

    settings: Settings
    like: Mapping[str, Kind]
    preview: bool = False  # nothing will be tested, so an open question is only a warning
    footprints: Mapping[Place, Footprint] = field(default_factory=dict)  # from an earlier reading

    @cached_property
    def named(self) -> set[str]:
        """Every column that is asked for by name, folded."""
        given = self.settings
        roles = (given.target, given.date, given.party, given.document, given.currency)
        names = (*roles, *(given.using or ()), *given.show, *given.codes, *self.like)
        return {fold(name) for name in names if name}

    def pair(self, names: Collection[str]) -> tuple[str, str] | None:
        """Debit and credit, or an amount and its side, where they are asked for together."""
        target, folded = self.settings.target, {fold(name): name for name in names}
        if target and fold(target) not in folded and target.count(",") == 1:
            debit, credit = (find_name(one.strip(), names, "column") for one in target.split(","))
            return debit, credit
        for wanted, link in product((target or "", *self.like), (LESS, SIGNED_BY)):
            first, _, second = map(fold, wanted.partition(link))
            if fold(wanted) not in folded and first in folded and second in folded:
                return folded[first], folded[second]
        return None

    def targets(self, kinds: Mapping[str, Kind]) -> tuple[str, ...]:
        """The columns of numbers that hold the amount, if it is named."""
        named = self.pair(kinds) or among(kinds, self.settings.target)
        return tuple(name for name in named if kinds[name] == "number")

    def kinds(self, names: Collection[str]) -> dict[str, Kind]:
        """The kinds that are not left to be guessed."""
        given = self.settings
        expected = {fold(name): kind for name, kind in self.like.items()}
        kinds: dict[str, Kind] = {
            name: expected[fold(name)] for name in names if fold(name) in expected
        }
        for role in (given.party, given.document, given.currency):
            kinds.update(dict.fromkeys(among(names, role), "code"))
        kinds.update(dict.fromkeys(among(names, given.date), "date"))
        codes = [name for name in given.codes if not self.like or among(names, name)]
        kinds.update({find_name(name, names, "column"): "code" for name in codes})
        kinds.update(dict.fromkeys((self.pair(names) or among(names, given.target))[:1], "number"))
        return kinds

    def needs(self, name: str, kind: Kind, kinds: Mapping[str, Kind]) -> bool:
        """Whether a run may come to use this column."""
        given = self.settings
        cut_off = kind == "date" and given.normal_before is not None and given.date is None
        used = (*(given.using or ()), given.date, *self.targets(kinds), *self.like)
        if cut_off or fold(name) in {fold(one) for one in used if one}:
            return True
        return not self.like and (given.target is None or given.using is None)


def among(names: Collection[str], wanted: str | None) -> tuple[str, ...]:
    """The name that the user means, or none."""
    if wanted in names:
        return (str(wanted),)
    return tuple(name for name in names if wanted and fold(name) == fold(wanted))[:1]
