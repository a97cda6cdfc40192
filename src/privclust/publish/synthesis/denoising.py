"""Counts that are likelier than the noisy ones, given the shapes that counts tend to have."""

import numpy as np
from scipy.special import gammainc, softmax

from privclust.support.arrays import Floats

_MIDDLES, _WIDTHS = (
    each.reshape(-1, 1)
    for each in np.meshgrid(np.linspace(-0.1, 1.1, 49), 0.02 * 1.4 ** np.arange(12))
)
_FIRMNESS = 4.0 ** np.arange(7)
_STEPS = np.linspace(0, 1, 9)
_MOST_TRIED = 300
_SURPRISE = 1e-3  # a bin's chance of defying the prior: rare values, against noise kept
_RAKING_ROUNDS = 20  # a close fit, against time
_WIDTH_FLOOR = 0.01  # of the prior on any width: odd segments, against borrowed strength


def fit_bumps(
    noisy: Floats,
    deviation: float,
    sizes: Floats,
    pooled: Floats,
    places: Floats,
    means: tuple[Floats, Floats],
) -> Floats:
    """Each segment's shares of a number's bins: the posterior mean over pooled shares × a bump.

    `means` are the segments' centres, and their errors.
    """
    shapes = softmax(np.log(pooled + 1e-12) - ((places - _MIDDLES) / _WIDTHS) ** 2 / 2, axis=1)
    sizes, (centres, errors) = sizes[:, None], means
    fit = (sizes * (noisy @ shapes.T) - sizes**2 * (shapes**2).sum(axis=1) / 2) / deviation**2
    fit -= ((shapes @ places - centres[:, None]) / errors[:, None]) ** 2 / 2
    # Segments tend to be alike in width, so they lend each other a prior on it.
    widths = softmax(fit, axis=1).mean(axis=0).reshape(-1, 49).sum(axis=1)
    return np.asarray(softmax(fit + np.log(widths + _WIDTH_FLOOR).repeat(49), axis=1) @ shapes)


def fit_bell(noisy: Floats, deviation: float, places: Floats) -> Floats:
    """One histogram's counts, as the posterior mean over bells. A mean needs their widths fine."""
    middles, widths = np.meshgrid(np.linspace(-0.2, 1.1, 105), 0.02 * 1.06 ** np.arange(60))
    bells = softmax(-(((places - middles.reshape(-1, 1)) / widths.reshape(-1, 1)) ** 2) / 2, axis=1)
    products = (bells @ noisy).clip(0)
    sizes = products / (bells**2).sum(axis=1)
    return np.asarray((softmax(sizes * products / (2 * deviation**2)) * sizes) @ bells)


def denoise_counts(noisy: Floats, deviation: float, expected: Floats) -> Floats:
    """Each count's posterior mean under a gamma prior about `expected`, as firm as fits best.

    A loose prior has a spike at zero, and so clears the bins that hold only noise.
    """
    scales = np.broadcast_to(expected.sum(axis=1, keepdims=True) + 1e-9, noisy.shape)
    low, high = np.maximum(noisy - 4 * deviation, 0), np.maximum(noisy, 0) + 4 * deviation
    bins = [each.reshape(-1, 1) for each in (noisy, expected + 1e-9, scales, low, high)]

    def posterior(firmness: float, step: int) -> tuple[Floats, Floats]:
        seen, mean, scale, low, high = (each[::step] for each in bins)
        shape, edges = firmness * mean / scale, (low + (high - low) * _STEPS) * firmness / scale
        mass, moment = (np.diff(gammainc(shape + more, edges)).clip(0) for more in (0, 1))
        nodes = np.clip(mean * moment / np.maximum(mass, 1e-300), low, high)
        weights = mass * np.exp(-(((nodes - seen) / deviation) ** 2) / 2)
        # Whatever the prior, a bin may be a surprise, and is then taken as it was seen.
        surprise = _SURPRISE * np.minimum(deviation / scale[:, 0], 1)
        evidence = weights.sum(axis=1) + surprise
        return evidence, ((weights * nodes).sum(axis=1) + surprise * seen[:, 0].clip(0)) / evidence

    step = 1 + noisy.size // _MOST_TRIED
    best = max(_FIRMNESS, key=lambda firmness: np.log(posterior(firmness, step)[0]).sum())
    return posterior(best, 1)[1].reshape(noisy.shape)


def rake_counts(counts: Floats, rows: Floats, columns: Floats) -> Floats:
    """Rescaled until they have these totals, and exactly so for the rows."""
    counts = counts + 1e-9 * np.outer(rows, columns + 1e-9) / columns.sum()
    for _ in range(_RAKING_ROUNDS):
        counts *= (columns + 1e-9) / counts.sum(axis=0)
        counts *= (rows / counts.sum(axis=1))[:, None]
    return np.asarray(counts)
