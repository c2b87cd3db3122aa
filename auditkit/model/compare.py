"""Every model's held-out error, and its recall of planted errors, on the user's own ledger."""

from dataclasses import replace

import numpy as np
import pandas as pd

from auditkit.errors import InputError
from auditkit.model.detector import rows_to_learn
from auditkit.model.sensitivity import average_precision, misstated
from auditkit.model.summary import quality
from auditkit.model.training import plan_for, start_training, train
from auditkit.records.columns import Columns
from auditkit.settings import MODELS, Settings


def compare(
    table: pd.DataFrame, columns: Columns, settings: Settings, marked: bool
) -> pd.DataFrame:
    """A row for each model, the best ranking first. Only the commonest currency is used."""
    groups, why_no_fit = rows_to_learn(table, columns, marked)
    if not groups:
        raise InputError(why_no_fit)
    results, (_, rows) = {}, groups[0]
    for model in MODELS:
        training = start_training(table.iloc[rows], columns, replace(settings, model=model))
        trained = train(training, plan_for(model))
        held_out, amounts = trained.held_out, trained.training.amounts
        cutoff, wrong = trained.model.cutoff(settings.confidence), misstated(amounts)
        fitted = quality(held_out, amounts)
        results[model] = {
            "typical_error": fitted.typical_error,
            "r_squared": fitted.r_squared,
            "recall": np.mean(held_out.residuals(wrong).score[wrong != amounts] > cutoff),
            "false_alarms": np.mean(held_out.residuals(amounts).score > cutoff),
            "average_precision": average_precision(held_out, amounts, wrong),
        }
    figures = pd.DataFrame.from_dict(results, orient="index").rename_axis("model")
    return figures.sort_values("average_precision", ascending=False, kind="stable")
