"""Finding the k under which add-k predicts a text best."""

from collections.abc import Callable, Iterable

PRECISION = 0.01  # of log10 k, so about 2%
MOST_STEPS = 30


def search_k(
    perplexity: Callable[[float], float], log_ks: Iterable[float], lowest: float, highest: float
) -> dict[float, float]:
    """The perplexity by k, rising: at some log10s of k to start from, and at those tried on the way to the best."""
    points = {log_k: perplexity(10**log_k) for log_k in log_ks}
    for _ in range(MOST_STEPS):
        guess = min(max(_next_guess(sorted(points.items())), lowest), highest)
        if min(abs(guess - log_k) for log_k in points) < PRECISION:
            break
        points[guess] = perplexity(10**guess)
    return {10**log_k: value for log_k, value in sorted(points.items())}


def _next_guess(points: list[tuple[float, float]]) -> float:
    """A step beyond the best point if that is the last, or else the bottom of a parabola through it."""
    best = min(range(len(points)), key=lambda index: points[index][1])
    if best in (0, len(points) - 1):
        return points[best][0] + (1 if best else -1)
    (a, at_a), (b, at_b), (c, at_c) = points[best - 1 : best + 2]
    falling, rising = (at_b - at_a) / (b - a), (at_c - at_b) / (c - b)
    return (a + b) / 2 + (c - a) / 2 * falling / (falling - rising)
