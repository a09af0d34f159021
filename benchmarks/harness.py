"""Timing Bocage beside its peers: one run, the same data and threads, warm, the median of several."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

THREADS = 2
OURS = "bocage"
_MOST_RUNS = 9
#: A call is repeated until it has had this many seconds. One that takes longer is timed once.
_BUDGET = 0.6

#: By library, `OURS` among them.
Calls = Mapping[str, Callable[[], Any]]
#: Scores a library's result; higher is better.
Quality = Callable[[str, Any], float]


def measure(call: Callable[[], Any]) -> tuple[float, Any]:
    """The median seconds of a call, and its result. The first run only warms up, unless it is long."""
    times: list[float] = []
    while len(times) <= _MOST_RUNS and (sum(times[1:]) < _BUDGET and sum(times[:1]) < 2 * _BUDGET):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times), result


class Timings(NamedTuple):
    """By library, `OURS` among them: the seconds of one call and, where it is scored, its quality."""

    seconds: Mapping[str, float]
    scores: Mapping[str, float]

    @classmethod
    def of(cls, calls: Calls, quality: Quality | None = None, time_peer: Callable = measure) -> "Timings":
        measured = {name: (measure if name == OURS else time_peer)(call) for name, call in calls.items()}
        scores = {name: quality(name, result) for name, (_, result) in measured.items()} if quality else {}
        return cls({name: seconds for name, (seconds, _) in measured.items()}, scores)

    @property
    def ratios(self) -> dict[str, float]:
        """Each peer's time over Bocage's."""
        return {name: seconds / self.seconds[OURS] for name, seconds in self.seconds.items() if name != OURS}

    def better_peers(self, tolerance: float) -> list[str]:
        return [name for name, score in self.scores.items() if self.scores[OURS] < score - tolerance]


class Benchmark:
    """One kind of work. Prints a Markdown row per table, then each peer's geometric-mean ratio."""

    def __init__(self, title: str, tolerance: float = 0.01) -> None:
        self.tolerance = tolerance
        self.ratios: dict[str, list[float]] = defaultdict(list)
        self.worse: list[str] = []
        print(
            f"\n### {title}\n\n| Table | Bocage | Peers: ratio (quality) |\n| --- | --- | --- |", flush=True
        )

    def run(self, label: str, calls: Calls, quality: Quality | None = None) -> None:
        calls[OURS]()  # Compiles, if need be.
        self.record(label, *Timings.of(calls, quality))

    def record(self, label: str, seconds: Mapping[str, float], scores: Mapping[str, float]) -> None:
        timings = Timings(seconds, scores)
        notes = {name: f" ({scores[name]:.3f})" if name in scores else "" for name in seconds}
        ratios = timings.ratios
        for name, ratio in ratios.items():
            self.ratios[name].append(ratio)
        self.worse += [f"{label} against {name}" for name in timings.better_peers(self.tolerance)]
        if len(ratios) > 1:
            self.ratios["the fastest peer on each table"].append(min(ratios.values()))
        peers = ", ".join(f"{name} {ratio:.1f}×{notes[name]}" for name, ratio in ratios.items())
        print(
            f"| {label} | {seconds[OURS] * 1e3:,.{2 * (seconds[OURS] < 0.1)}f} ms{notes[OURS]} | {peers} |",
            flush=True,
        )

    def finish(self) -> bool:
        """Whether Bocage's quality held everywhere."""
        print()
        for name, ratios in self.ratios.items():
            mean = statistics.geometric_mean(ratios)
            print(f"Against {name}: geometric mean {mean:.1f}×, least {min(ratios):.1f}×.")
        for case in self.worse:
            print(f"WORSE beyond noise: {case}")
        return not self.worse


def held_out_skill(model: Any, test: Any) -> float:
    """1 less the ratio of Brier's loss, or the squared error, to that of the test rows' own mean."""
    if test.classify:
        truth, answers = test.y.to_numpy()[:, None] == model.classes_, model.predict_proba(test.X)
    else:
        truth, answers = test.y.to_numpy(), model.predict(test.X)
    return 1 - float(((truth - answers) ** 2).sum() / ((truth - truth.mean(axis=0)) ** 2).sum())


def deep_forest(classify: bool) -> dict[str, Any]:
    """The settings of scikit-learn's default forest, so that Bocage's does the same job."""
    return {"min_samples_leaf": 1, "max_features": "sqrt" if classify else 1.0}
