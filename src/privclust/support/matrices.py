"""Arrays as fields of a model, which JSON holds as lists."""

from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from privclust.support.arrays import Floats


def _array(dimensions: int, values: Any) -> Floats:
    array = np.array(values, np.float64)
    if array.ndim != dimensions or not array.size:
        raise ValueError(f"this needs numbers in {dimensions} dimension(s)")
    return array


_AS_LIST = PlainSerializer(lambda array: array.tolist())
Vector = Annotated[Floats, PlainValidator(partial(_array, 1)), _AS_LIST]
Matrix = Annotated[Floats, PlainValidator(partial(_array, 2)), _AS_LIST]
Tensor = Annotated[Floats, PlainValidator(partial(_array, 3)), _AS_LIST]
