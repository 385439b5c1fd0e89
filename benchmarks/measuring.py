"""Takes a workload's samples in interleaved rounds, and judges its targets."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field
from statistics import median

from benchmarks.methods import METHODS
from benchmarks.model import Contender, Target, Workload
from benchmarks.places import Places, Unavailable
from benchmarks.trial import Trial


@dataclass
class Result:
    """A workload's samples, one per round and contender, and why any contender has none."""

    workload: Workload
    samples: dict[Contender, list[float]] = field(default_factory=dict)
    skipped: dict[Contender, str] = field(default_factory=dict)

    def figure(self, contender: Contender) -> float:
        """The median of a contender's samples."""
        return median(self.samples[contender])

    def ratio(self, numerator: Contender, denominator: Contender) -> float | None:
        """The median of each round's ratio, which a machine whose speed drifts disturbs least."""
        if numerator not in self.samples or denominator not in self.samples:
            return None
        return median(a / b for a, b in zip(self.samples[numerator], self.samples[denominator], strict=True))

    def reached(self, target: Target) -> float | None:
        """The ratio that a target bounds, if it was measured."""
        if isinstance(target.denominator, Contender):
            return self.ratio(target.numerator, target.denominator)
        if target.numerator not in self.samples:
            return None
        return self.figure(target.numerator) / target.denominator(self.workload.size)

    def meets(self, target: Target) -> bool | None:
        """Whether a target holds, if it was measured."""
        reached = self.reached(target)
        return None if reached is None else target.least <= reached <= target.most


def measure(workload: Workload, engines: Collection[str], rounds: int, places: Places) -> Result:
    """Every round samples every contender once, and another one goes first each time."""
    result = Result(workload)
    with ExitStack() as stack:
        samplers = []
        for contender in workload.contenders:
            if contender.engine not in engines:
                continue
            trial = Trial(workload, contender, workload.size * contender.times)
            try:
                samplers.append((contender, stack.enter_context(METHODS[workload.method](trial, places))))
            except Unavailable as reason:
                result.skipped[contender] = str(reason)
            except ModuleNotFoundError as missing:
                result.skipped[contender] = f"{missing.name} is not installed (see the bench extra)"
        for _ in range(rounds):
            for contender, sample in samplers:
                result.samples.setdefault(contender, []).append(sample())
            samplers = samplers[1:] + samplers[:1]
    return result
