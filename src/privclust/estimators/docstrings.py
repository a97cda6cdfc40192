"""The parameters and attributes that the private estimators have in common, for `sharing`."""

PARAMETERS = """
Parameters
----------
epsilon : float, default=1.0
    The privacy budget. Less protects more.
delta : float or None, default=None
    None means 1e-6. With 0, the guarantee is pure ε-differential privacy.
describe_share : float or None, default=None
    The part of the budget, after any for bounds, that describes the segments once they are
    found. None chooses up to 0.55, more for larger tables; 0 skips the description.
bounds : (lower, upper), dict of pairs by name, Schema or None, default=None
    What is publicly known of each column's range; never take it from the data. `lower` and
    `upper` are numbers, or have one for each column. Bounds that neither this nor `schema`
    declares are estimated privately, which costs part of the budget.
schema : Schema, path, dict or None, default=None
    The columns to use or derive, and what is public about them. `bounds` overrides its own.
    None uses the numeric columns.
person : str, False or None, default=None
    The column that says which rows are one person's, or False if each row is a different person.
    It overrides the schema's. With neither, the guarantee is for each row, no levels can be
    discovered, and a table in which people seem to repeat is refused.
ledger : Ledger, path or None, default=None
    The data set's total budget, which every fit is charged to. With one, `delta=None` takes
    its δ from the ledger.
random_state : int or None, default=None
    For tests only: a seeded fit is not private, and its guarantee says so.
follow : Release, path or None, default=None
    An earlier release whose numbers and names the new segments take.
rules : int or None, default=None
    Make the segments at most so many if-then rules, at no cost. Twice their number is usual.
"""

ATTRIBUTES = """
Attributes
----------
release_ : Release
    The only thing that may be published.
cluster_centers_ : array of (clusters, columns)
    Noisy centres in the columns' own units, in the release's order.
labels_ : array of (rows,)
    Each row's cluster, or -1 for none. Confidential.
n_clusters_ : int
    The number of segments.
n_features_in_ : int
    The number of columns in `X`.
feature_names_in_ : array of str
    Their names, if `X` was a frame.
"""
