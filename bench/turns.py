"""Measuring contenders in turn, so that all of them meet the same noise."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import median

from table import giga

Contender = Callable[[], float]


@dataclass(frozen=True)
class Rates:
    """Each contender's rate in each round."""

    rounds: Mapping[str, list[float]]

    def __str__(self) -> str:
        """Every contender's median, and of how many rounds."""
        medians = ", ".join(f"{name} {giga(self.of(name))}" for name in self.rounds)
        return f"{medians}; rounds: {min(map(len, self.rounds.values()))}"

    def of(self, name: str) -> float:
        """The median rate."""
        return median(self.rounds[name])

    def best(self, *, besides: str = "") -> str:
        """The contender with the highest median."""
        return max((name for name in self.rounds if name != besides), key=self.of)

    def ratios(self, ours: str, theirs: str) -> list[float]:
        """The ratio of each round, in which slow drift cancels."""
        pairs = zip(self.rounds[ours], self.rounds[theirs], strict=True)
        return [mine / other for mine, other in pairs]

    def ratio(self, ours: str, theirs: str) -> float:
        """The median of those."""
        return median(self.ratios(ours, theirs))


def take_turns(contenders: Mapping[str, Contender], rounds: int) -> Rates:
    """Runs each contender once a round, in an order that reverses every round."""
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    order = list(contenders)
    for _ in range(rounds):
        for name in order:
            rates[name].append(contenders[name]())
        order.reverse()
    return Rates(rates)
