"""All that clustering a summary needs of the engines, which otherwise handle rows."""

from privclust.engines.forks import spare_openmp

__all__ = ["spare_openmp"]
