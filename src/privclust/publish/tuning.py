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
"""The rows' spread, in diagonals, before any is measured: less noise, against more clipping."""
SMALLEST_PART = 1.35
"""The least size of a split's part, in units of noise: detail, against parts lost in noise."""
SPLIT_STEP = 0.57
"""How far parts start from their parent, in radii: a clean split, against an empty part."""
LEAN_TO_NEIGHBOURS = 1.3
"""How much a split follows the lines between microclusters, and not chance."""
LEAN_TO_DIAGONAL = 1.8
"""How much it follows the box's diagonal, along which measurements tend to rise together."""
LEAST_CLIP = 0.48
"""The least clipping radius, in the microcluster's radii: less noise, against more clipping."""
CLIP_GROWTH = 0.18
"""How fast the clipping radius grows as the noise fades."""
LEAST_SIZE = 0.25
"""The size, in units of noise, under which a microcluster is lost: false ones, against true."""
EXPECTED_MOVE = 0.3
"""In radii. The more is expected, the less a noisy step is shrunk."""
PRIOR_WEIGHT = 7.0
"""How many columns' worth of evidence that expectation counts for."""
STEP_BOOST = 0.3
"""Makes up for offsets that were clipped, at the price of their noise."""
RADIUS_BOOST = 1.6
"""The same, for the radius."""
COUNT_WEIGHT = 0.95
"""A round's precision in counts, against its precision in offsets."""
