"""The tuned constants of the search. They bear on accuracy alone, and never on privacy.

`benchmarks/tune.py` fits them together, on generated tables only.
"""

MICROCLUSTERS_PER_SIGNAL = 0.4
"""More follow the shape better; fewer are each measured better."""
CLUSTERS_PER_SIGNAL = 0.55
"""How many of the wanted clusters are worth measuring, as opposed to guessing."""
ROUNDS_PER_DOUBLING = 0.88
"""More rounds let the microclusters settle; fewer leave each round less noisy."""
ROUNDS_PER_SPARE_DOUBLING = 0.47
"""The same, for signal beyond what the microclusters need."""
ROUND_GROWTH = 1.5
"""Each round's share over the last one's: a good end, against a good start."""
FINAL_WEIGHT = 1.4
"""The final centres' share over the last round's."""
FIRST_RADIUS = 0.28
"""The rows' spread, in diagonals, before any is measured: less noise, against more cutting."""
SMALLEST_PART = 1.35
"""The least size of a split's part, in units of noise: detail, against parts that drown."""
SPLIT_STEP = 0.57
"""How far parts start from their parent, in radii: a clean split, against an empty part."""
LEAN_TO_NEIGHBOURS = 1.3
"""How much a split follows the lines between microclusters, and not chance."""
LEAN_TO_DIAGONAL = 1.8
"""How much it follows the box's diagonal, along which measurements tend to rise together."""
SHORTEST_REACH = 0.48
"""In radii. A short reach cuts the noise, but also the far rows."""
REACH_GROWTH = 0.18
"""How fast the reach lengthens as the noise fades."""
DROWNED = 0.25
"""The size, in units of noise, below which a microcluster is dropped: phantoms, against losses."""
EXPECTED_MOVE = 0.3
"""In radii. The more is expected, the less a noisy step is shrunk."""
PRIOR_WEIGHT = 7.0
"""How many columns' worth of evidence that expectation counts for."""
STEP_BOOST = 0.3
"""Makes up for offsets that were cut, at the price of their noise."""
RADIUS_BOOST = 1.6
"""The same, for the radius."""
COUNT_WEIGHT = 0.95
"""A round's precision in counts, against its precision in offsets."""

# The constants below are not fitted by the script. `benchmarks/coverage.py` measures their effect.

SAMPLE_UNITS = 150_000
SAMPLE_SIGNAL = 40
"""The early rounds' units, and signal for each microcluster: speed, against rare groups."""
SAMPLE_REPEATS = 20
"""How many equals a unit may have, on average, before a sample would miss whole groups."""
PROJECTION_SIGNAL = 4
"""The signal for each cluster below which a wide table is searched along its main directions."""
PROJECTION_SHARE = 0.15
"""Of the search, for finding those: good directions, against a good search along them."""
PROJECTION_EDGE = 0.92
"""The least variance of a direction that is kept, over the most that noise alone would give."""
LOG_SKEW = 2.3
"""The doublings from a column's median to its 95th percentile that put it on a log scale."""
LEAST_RECORDED = 0.4
"""Beside the best recorded column. A column with less would split segments by who has a value."""
DESCRIBE_SHARES = {4: 0.1, 15: 0.3, 50: 0.5, 200: 0.55}
"""The description's part, by each cluster's signal: narrow intervals, against good segments."""
MOST_UNSEEN = 0.05
"""The share of units that may be too few to see, and so be cut: narrow means, against safe ones."""
# Each step's share of the description, beside 1 for the means:
SIZES_WEIGHT = 0.25
LEVELS_WEIGHT = 0.2
BEYOND_WEIGHT = 0.04
OUTCOMES_WEIGHT = 0.5
REACH_WEIGHT = 0.2
QUARTILES_WEIGHT = 0.8

# A synthetic copy. `benchmarks/synthetic.py --parts generated` measures the effect of these.

COPY_SEGMENTS = 1.0
"""Times the root of the signal: segments that follow the shape, against well measured ones."""
COPY_LEVELS_WEIGHT = 0.35
"""How far apart two levels lie in finding them, unless the schema says."""
COPY_BINS = 20
"""Of a number in a segment."""
FINE_SIGNAL = 200
"""The signal that each further COPY_BINS bins of a whole column need."""
CENTRE_DRIFT = 0.1
"""In radii, how far a segment's mean may lie from the centre that the search left."""
# Each step's share, beside 1 for the segments' histograms:
POOLED_WEIGHT = 0.4
FINDING_WEIGHT = 0.55
COPULA_WEIGHT = 0.12
SCREENING_WEIGHT = 0.2
LINKS_WEIGHT = 0.5
