"""The tuning constants of the default model, and a switch for each optional step of fitting.

A "spread" is a row's usual distance from its expectation. A constant marked "stored" is copied
into each fitted model, so changing it here changes no saved model's scores. The alternatives in
`learners` and `novelty` keep their own few constants.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

OPTIONAL_STEPS = {
    "log scale": "ratios instead of differences",
    "resistant start": "least trimmed squares, against clusters of wrong rows",
    "interaction": "a slope for each value of a code",
    "offset": "an amount taken as proportional to a quantity",
    "combinations": "effects of pairs of columns, and of bands and periods",
    "trend check": "a trend ends with the normal rows unless it predicts the later ones",
    "later drift": "a wider range for later rows, as the latest normal rows needed",
    "boosting": "trees that correct the regression",
    "scale model": "trees that give each row its own spread",
    "stray discount": "large residuals that fall anywhere widen no spread",
    "noise growth": "on the plain scale, a spread that grows with the amount",
    "scale inflation": "a wider spread for catch-all codes",
    "price lists": "unit prices that other normal rows have",
    "one-sided check": "a side on which rows look padded does not set the range",
}
_switched_off: ContextVar[frozenset[str]] = ContextVar("switched_off", default=frozenset())


@contextmanager
def without(*steps: str) -> Iterator[None]:
    """Fit without these `OPTIONAL_STEPS`, as when measuring what each is worth."""
    if unknown := set(steps) - OPTIONAL_STEPS.keys():
        raise ValueError(f"{sorted(unknown)} are not among {list(OPTIONAL_STEPS)}.")
    token = _switched_off.set(_switched_off.get() | set(steps))
    try:
        yield
    finally:
        _switched_off.reset(token)


def uses(step: str) -> bool:
    return step in OPTIONAL_STEPS.keys() - _switched_off.get()


# Rows and cross-validation
FEWEST_ROWS = 8  # normal rows that a currency needs for a model
FOLDS = 5
SMALL_ROWS, SMALL_FOLDS = 400, 20  # up to so many rows, more folds are worth their cost
MOST_SEARCHED = 50_000  # rows from which combinations are learnt
MOST_PLANTED = 10_000  # rows in which errors are planted to choose between two fits
PLANTED_RATE = 0.02  # the share of wrong rows that such a choice assumes
DAYS_FOR_SEASON = 540  # of normal rows, before each month gets an effect
COARSEST_UNIT = 0.01  # of the median amount: round fees were set so, and were not rounded

# The choice of scale and terms
SELECTION_ROWS = 5000
SELECTION_GAIN = 0.02  # in a row's log-likelihood, before the plain scale is given up
SELECTION_FARTHEST = 4  # spreads; a wrong row must not choose the scale
LOG_SWITCH_ERROR = 0.97  # the share of the error left, at most, if a number's log is switched
MOST_SWITCHED = 20  # numbers
INTERACTION_COLUMNS = 12  # numbers, and codes, that are tried
INTERACTION_LEVELS = 30
INTERACTION_ROWS_PER_LEVEL = 8
INTERACTION_GAIN = 0.3  # the share of the squared residuals that the slopes must explain
FLATTENED_SLOPES = (0.5, 0.9)  # a quantity's log slope that may come from how rows were chosen
TREND_LEARNT_FROM = 2 / 3  # of the rows, by date; the trend is tried on the rest
TREND_EVIDENCE = 2.0  # standard errors
TREND_BEND = 0.5  # the share by which the first or last rows' slope may differ from the whole
DRIFT_ROWS, DRIFT_QUANTILE = 30, 0.9  # later rows, and the quantile of their errors that is matched
DRIFT_EVIDENCE = 5.0  # over the root of those rows: the excess that chance could give
PERIODS = {730: "two years", 365: "year", 91: "quarter", 28: "four weeks", 7: "week", 1: "day"}
MOST_PERIODS_AHEAD = 200  # of a year or week number; 202512 is 100 after 202412
BANDS = (6, 24)  # into which a number is cut
COMBINATION_PENALTIES = (0.5, 3.0, 20.0)
COMBINATION_CODES = 3  # the leading codes, which are paired with every other column
MOST_GROUPINGS = 24  # codes, and bands or periods, that are tried
MOST_COMBINATIONS = 8
COMBINATION_FARTHEST = 8  # spreads
COMBINATION_GAIN = 0.01  # the share of the squared error that a combination must explain
COMBINATION_EVIDENCE = 3.0  # standard errors

# Credits and zeros
ORDINARY_SIGN = 0.006  # a sign that such rows have this often needs no explanation
EXCEPTIONAL_SIGN = 0.05  # but where a column all but settles the sign, one this rare does
SIGN_WITNESSES = 3  # rows that must have a sign before it can be ordinary
SIGN_PRIORS = (0.01, 1.0, 10.0, 100.0)  # weights of the whole ledger's shares, in rows
SIGN_GAIN = 4.0  # in log-likelihood, before a column is believed to foretell the sign

# The regression
HALF_WEIGHT_AT = 2.5  # spreads from the fit
SOLVED_WITHIN = 1e-3  # of the noise's variance: what a further step would gain for each row
GROWTH_ROWS, GROWTH_FLOOR = 40, 0.2  # rows that can show noise to grow; the part that does not
MOST_EXTRAPOLATED = 10  # times: how far a number may take a log-scale fit beyond the usual rows
USUAL_SHARE = 0.005  # of the rows at each end of a number are not among those
FIRST_PENALTY = 0.3  # in rows: how far a code's effect is shrunk before that is learnt
REJECTED_AT = 3.5  # spreads from the resistant line
RESISTANT_ROWS = 600
RESISTANT_TERMS = 40  # with more, there is no resistant start
RESISTANT_NEAR_TIE = 1.6  # times the least trimmed error
MOST_ROUGHNESS = 30  # spreads
CATCH_ALL_AT = 3.0  # the geometric mean of a code's residuals, in spreads; 0.57 is usual
CATCH_ALL_ROWS = 5
EMPTY_INFLATION = 1.3  # quantities are skewed, so an unknown one strays more than its deviation
TEXTBOOK_CELLS = 2_000_000  # rows x columns: the largest design that statsmodels fits
OLS_WORK, HUBER_WORK = 1e9, 3e7  # and rows x columns squared; Huber's fit takes many steps
HUBER_LEAST_SCALE = 0.01  # of the noise; below it, most rows fit exactly and Huber's fit is void

# Boosted trees
BOOSTING_ROWS, MOST_BOOSTED = 60, 30_000  # with fewer rows, there are no trees
PATTERN_BANDS, PATTERN_EVIDENCE = 8, 4.0  # of a column; and standard errors, before trees are tried
BOOSTING_FOLDS = 3
BOOSTING_GAIN = 0.01  # the share of the held-out loss that all the trees must save,
BOOSTING_LUCK = 6  # and this over the rows, which they can save by chance
ONE_TRIAL_ROWS = 4000  # from here on, one fold is enough to choose the number of trees
TREES = {"learning_rate": 0.3, "max_iter": 100, "max_bins": 63, "max_features": 0.7}
TREES |= {"n_iter_no_change": 4, "tol": 0.003, "max_leaf_nodes": 12, "l2_regularization": 20}
CORRECTION_TREES = TREES | {
    "loss": "squared_error",
    "tol": 0.005,
    "max_leaf_nodes": 20,
    "l2_regularization": 5,
}
CORRECTION_GAIN = 0.15  # in the default model, whose scale model allows for a smaller misfit
CORRECTION_FARTHEST = 6.0  # spreads; a larger residual counts as only this large

# The scale model
SCALE_TREES = TREES | {"loss": "gamma", "learning_rate": 0.25, "n_iter_no_change": 6, "tol": 0.002}
STRAY_TREES = TREES | {
    "loss": "poisson",
    "max_iter": 20,
    "max_leaf_nodes": 6,
    "min_samples_leaf": 40,
}
ROUGH_TREES = SCALE_TREES | {"learning_rate": 0.5, "max_iter": 8}  # of the fit that hides the party
CONTRAST_GAIN = 0.01  # in average precision, before the trees are followed more or less far
SCALE_FLOOR = 0.1  # of the mean residual, added to each, so that no spread collapses
SCALE_CONTRASTS = (1.0, 0.6, 1.4)  # how far the trees may be followed
LARGE_RESIDUAL = 3.0  # spreads
GROSS_RESIDUAL = 6.0  # times an ordinary residual
FEWEST_LARGE = 20  # large residuals from which their pattern can be learnt
CALM_SHARE = 0.3  # of the rows, in which large residuals are taken to be errors

# Rows beyond the normal ones. All are stored.
MOST_WIDENED = 1.4  # times the spread, for a number outside the normal rows' range
STEP_DAYS = 10  # prices rise in steps, so one may be this far ahead of its trend or behind it
WIDEST_LOG_SPREAD = 2.0  # a row of which nothing is known is still no astronomical sum
MOST_DRIFT = 4.0  # times the spread, for a later row
TREND_DOUBT = 0.1  # the share of a trend's further rise that is added to the spread

# Price lists
PRICED_CODES = 2  # the leading codes that are tried as the item
PRICED_QUANTITIES = 4  # and the numbers that are tried as the quantity
UNIT_SLOPE_WITHIN = 0.15  # a number whose log slope is this near 1 is the quantity
LEAST_REPEATED = 0.25  # the share of rows whose price another row must have
COMMON_PRICE = 0.08  # of an item's rows, before an outlying price counts as listed
PRICE_LIST_GAIN = 0.005  # in average precision
WIDEST_MATCH = 0.002  # stored. How far a price may be from the list's, as a share
FIRM_BELOW = 0.05  # stored. A list is firm if an honest row is off it less often than this
SHORT_LIST = 4  # stored. Prices
LIST_NEARNESS = 0.8  # stored. A long list's price must leave this share of the residual
LIST_NARROWING = 0.35  # stored. The power of the off-list chance that narrows the spread
LEAST_OFF_LIST = 1e-3  # stored. The least such chance

# Calibration and outliers. The shapes are those of generalised Pareto tails.
TAIL_SHAPES = (-0.25, -0.15, -0.05, 0.02, 0.1, 0.2, 0.3, 0.4, 0.55, 0.7)
USUAL_SHAPE, SHAPE_DOUBT = 0.05, 0.13  # the prior
TRUSTED_RANK = 10  # chances that rest on fewer rows are extrapolated cautiously,
HEAVY_POWER = 2.5  # falling no faster than this power of the score
# A row is dropped from the fit on stronger evidence than from the calibration, where a few wrong
# rows would raise the cutoff above all the others.
HEAVIEST_FITTED, HEAVIEST_CALIBRATED = 0.4, 0.22
OUTLIER_SHARES = (0.0, 0.0003, 0.001, 0.003, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.45, 0.6)
USUAL_MEDIAN = 0.6  # of honest scores; where many rows fit exactly, theirs is misleadingly low
NEAREST_OUTLIER = 4  # times the median score
TAIL_SIZE_DOUBT = 0.3  # an honest tail's size is about the median, give or take this in its log
OUTLIER_EVIDENCE = 4.0  # in log-likelihood
OUTLIER_ODDS = 2.0
CLUSTER_ROWS, CLUSTER_GAP = 3, 1.5  # so many rejected rows, this many times the highest other score
# In log-likelihood: how much better a hump on one side must fit than two unlike tails do, and than
# an excess that thins out steadily, as overtime does.
HUMP_OVER_SKEW, HUMP_OVER_SLOPE = 5.0, 6.0

# Peers. An "error" is a forecast's usual distance from the row's neighbours, as a log ratio.
FEWEST_TESTED = 12  # rows; fewer cannot show a movement
BEYOND_SHARE = 0.1  # of the tested rows lie outside the normal rows' dates, if they come later
MISFIT_CHANCE, MISFIT_SHARE = 0.2, 0.35  # or so many have a p-value this low
LEAST_MOVE = 0.03  # a smaller movement is not reported
PEER_REACH = 12  # rows on each side that show a forecast's error
LARGEST_GAP = 0.5  # a neighbour that is further off counts as only this far
PRIOR_ERROR = 0.65  # of the model's spread; it counts as one more neighbour
LEAST_ERROR = 0.001
MEDIAN_SPREAD, NEAREST_SPREAD = 1.8, 3.0  # times the error
MODEL_SPREAD_KEPT = 0.1  # the model's part in a forecast's spread, as a power
ROW_SPREAD_KEPT = 0.3  # and that of the row's spread over its neighbours'
NEAR_BY_LUCK = 0.3  # for each candidate: how much nearer than the median the nearest is by chance
SET_PRICE_POWER = 1.5  # of how much nearer still it is, which multiplies its weight
FEW_WITNESSES = 5  # with so many more values, one that agrees counts half
PRICED_APART = 6.0  # errors between the prices expected of a row and of its neighbours
UNTRIED_WEIGHT = 0.2  # of a forecast's weight, where no neighbour shows its error
PEER_SCALE = 1.2  # makes the peer scores of rows with normal errors about standard normal
PEER_FREEDOM = 3  # real ledgers' peer scores have a tail no heavier than this t distribution's
PEERS_AGREE = 0.75  # of a row's score; a peer score above this differs from it only by chance
INSIDE_CUTOFF = 1.15  # times the cutoff, for a row inside its range, as it has a second chance
GROSS_SCORE, GROSS_RATIO = 9.5, 1.6  # a row that is this far from its peers in both is high
SHARED_WITH = 6  # neighbours, before a movement is taken out of rows that are not later
OTHERS_REACH = 3  # rows of other parties on each side, to show how an item has moved
WILDEST_MOVE = 2.0  # a residual beyond this is an error or a gift, and shows no price
MARKET_STEP = 0.0025  # to which residuals are rounded for the market's median
MARKET_EVIDENCE = 2.5  # standard errors
PERIOD_ROWS, MOST_PERIODS = 40, 200

# Warnings
POOR_BELOW = 0.5  # the share of doubled amounts that a usable model flags
MANY_NEW_CODES = 0.2  # of the tested rows
SHIFTED_BY = 0.75  # spreads
