"""All that the findings need from one chunk, in a form that merges with the next chunk's."""

from dataclasses import dataclass

import pandas as pd

from auditkit.checks import ClassicPart, classic_part, merge_classic
from auditkit.checks.groups import GroupPart, group_part, merge_groups
from auditkit.checks.recomputation import Recomputed, merge_recomputed, recompute_part
from auditkit.findings.examine import Examiner
from auditkit.findings.shortlist import Shortlist
from auditkit.findings.spread import added, histograms
from auditkit.findings.tally import Tally
from auditkit.records.findings import Histogram
from auditkit.records.ledger import Ledger, Population, population
from auditkit.settings import Settings

MOST_LISTED = 100_000  # flagged rows, of a ledger that is not in memory


@dataclass(frozen=True)
class Part:
    population: Population
    warnings: tuple[str, ...]
    tally: Tally
    shortlist: Shortlist
    histograms: tuple[Histogram, ...]
    groups: GroupPart
    recomputed: Recomputed
    classic: ClassicPart | None  # None for a whole ledger, on which every classic test can run

    @classmethod
    def of(
        cls,
        examiner: Examiner,
        settings: Settings,
        whole: bool,
        chunk: Ledger,
        judged: pd.DataFrame,
    ) -> "Part":
        columns, detector = examiner.columns, examiner.detector
        cutoff = max(detector.cutoff_for(Settings.confidence), *(f.cutoff for f in detector.fits))
        tested = (judged["role"] == "tested").to_numpy()
        return cls(
            population(chunk),
            chunk.warnings,
            Tally.of(judged),
            Shortlist.of(judged, chunk.places, None if whole else MOST_LISTED),
            histograms(judged, cutoff),
            group_part(chunk.table, judged, columns),
            recompute_part(chunk, columns),
            None if whole else classic_part(chunk, columns, settings, tested),
        )

    def merge(self, later: "Part") -> "Part":
        assert self.classic is not None and later.classic is not None
        return Part(
            self.population.merge(later.population),
            tuple(dict.fromkeys(self.warnings + later.warnings)),
            self.tally.merge(later.tally),
            self.shortlist.merge(later.shortlist),
            tuple(map(added, self.histograms, later.histograms)),
            merge_groups([self.groups, later.groups]),
            merge_recomputed([self.recomputed, later.recomputed]),
            merge_classic([self.classic, later.classic]),
        )
