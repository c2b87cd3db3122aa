"""The statistical model: what amount a row should have, how far it may stray, and with what chance.

A row gets its range in this order:

1. `detector` finds the model of the row's currency, and `currency_model` runs it.
2. `expectation` predicts the amount from a `regression`, and its spread from the `scale` model.
3. `prices` may put a list price in its place, and `prediction` scores the recorded amount.
4. `calibration` turns the score into a chance, and the confidence into a cutoff.

`training` fits all this, with the constants in `tuning`. `learners`, `novelty`, `nonlinear` and
`inference` serve the other `--model` and `--cross-check` choices, and load only for those.
"""
