"""How the loops of an ordinary run are compiled, so that the first run does not wait long.

A kernel allocates nothing: its caller hands it every array. It also does without `min`, `max`,
`int` and whole-array expressions, each of which Numba would compile as a function of its own.
"""

from privclust.jit import F, jit


def kernel(loops: F) -> F:
    """With no fast-math flag, under which a row's rounding could depend on where the row lies."""
    return jit(error_model="numpy")(loops)
