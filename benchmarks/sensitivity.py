"""The rates that the outputs state, beside those measured on rows the model has not seen.

python benchmarks/sensitivity.py --data ../shared/data
"""

import pandas as pd
from detection import outside
from trials import make_trial, options, real_ledgers

import auditkit

SIZES = (0.05, 0.2, 0.5, 1.0)


def main() -> None:
    data, table = options(__doc__).parse_args().data, {}
    for ledger in (*real_ledgers(data), *real_ledgers(data, planting=False)):
        trial = make_trial(ledger, seed=0, share=0)
        model = auditkit.fit(trial.reference, trial.target, trial.using)
        fresh = trial.tested[trial.tested[trial.target] != 0]
        for size in SIZES:
            padded = fresh.assign(**{trial.target: (fresh[trial.target] * (1 + size)).round(2)})
            measured = outside(model.score(padded).rows)
            stated = model.sensitivity["overstated"][size]
            table[ledger.name, size] = {"stated": stated, "measured": measured}
    rates = pd.DataFrame(table).T
    print(rates.unstack().swaplevel(axis=1).sort_index(axis=1).round(2).to_string())
    print(f"Largest gap: {100 * (rates['stated'] - rates['measured']).abs().max():.1f} points")


if __name__ == "__main__":
    main()
