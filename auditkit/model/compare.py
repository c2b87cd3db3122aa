"""Every model's held-out error, and its recall of planted errors, on the user's own ledger."""

from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.errors import InputError
from auditkit.model.fitting import learn, quality
from auditkit.model.normal_rows import fit_to_learn
from auditkit.model.planting import misstated, precision
from auditkit.records.columns import Columns
from auditkit.settings import MODELS, Settings


def compare(
    table: pd.DataFrame, columns: Columns, settings: Settings, marked: bool
) -> pd.DataFrame:
    """A row for each model, the best ranking first. Only the commonest currency is used."""
    groups, why_no_fit = fit_to_learn(table, columns, marked)
    if not groups:
        raise InputError(why_no_fit)
    _, rows = groups[0]
    results = {}
    for model in MODELS:
        learnt = learn(table.iloc[rows], columns, replace(settings, model=model))
        bench, amounts = learnt.held_out, learnt.training.amounts
        cutoff = learnt.expectation.cutoff(settings.confidence)
        wrong = misstated(amounts, settings.seed)
        fitted = quality(bench, amounts, np.ones(len(amounts), dtype=bool))
        results[model] = {
            "typical_error": fitted.typical_error,
            "r_squared": fitted.r_squared,
            "recall": np.mean(bench.assess(wrong).score[wrong != amounts] > cutoff),
            "false_alarms": np.mean(bench.assess(amounts).score > cutoff),
            "average_precision": precision(bench, amounts, wrong),
        }
    figures = pd.DataFrame.from_dict(results, orient="index").rename_axis("model")
    return figures.sort_values("average_precision", ascending=False, kind="stable")
