# SPDX-License-Identifier: GPL-2.0
"""The benchmark's samples, and the figures that follow from each."""

import json
import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Sample = dict[str, Any]
Figure = Callable[[Sample], float | None]
NODES = ("a", "b")


@dataclass(frozen=True)
class Spread:
    median: float
    low: float
    high: float
    count: int


@dataclass(frozen=True)
class Ratio:
    """Of two medians, and its extremes when taken within each round."""

    value: float
    low: float | None = None
    high: float | None = None


def spread_of(values: Iterable[float | None]) -> Spread | None:
    known = [value for value in values if value is not None]
    if not known:
        return None
    return Spread(statistics.median(known), min(known), max(known), len(known))


@dataclass(frozen=True)
class Samples:
    items: list[Sample]

    @staticmethod
    def read(path: Path) -> "Samples":
        return Samples([json.loads(line) for line in path.read_text().splitlines()])

    def where(self, **wanted: object) -> "Samples":
        return Samples([s for s in self.items if wanted.items() <= s.items()])

    def distinct(self, key: str) -> list[Any]:
        return list(dict.fromkeys(s[key] for s in self.items if key in s))

    def spread(self, figure: Figure) -> Spread | None:
        return spread_of(map(figure, self.items))

    def median(self, figure: Figure) -> float | None:
        spread = self.spread(figure)
        return spread.median if spread else None

    def round_ratios(self, base: "Samples", figure: Figure) -> list[float]:
        pairs = [(self.where(round=n).median(figure), base.where(round=n).median(figure))
                 for n in self.distinct("round")]
        return [top / bottom for top, bottom in pairs if top is not None and bottom]

    def over(self, base: "Samples", figure: Figure) -> Ratio | None:
        top, bottom = self.median(figure), base.median(figure)
        if top is None or not bottom:
            return None
        rounds = self.round_ratios(base, figure)
        if len(rounds) < 2:
            return Ratio(top / bottom)
        return Ratio(top / bottom, min(rounds), max(rounds))


def messages(sample: Sample, node: str) -> float:
    """In that node's window: lst's RPCs, or the selftest's PUTs or GETs."""
    grew: dict[str, int] = sample[node]
    size: int = sample["bytes"]
    if "lnet_sent" not in grew:
        return (grew["bytes_sent"] + grew["bytes_received"]) / size
    if not size:
        return (grew["lnet_sent"] + grew["lnet_received"]) / 2
    # Requests and replies are of one size, which leaves the bulk data.
    return abs(grew["lnet_bytes_sent"] - grew["lnet_bytes_received"]) / size


def rate(sample: Sample) -> float:
    if "rate" in sample["a"]:
        return float(sample["a"]["rate"])
    return messages(sample, "a") * 1e6 / float(sample["a"]["us"])


def bandwidth(sample: Sample) -> float:
    return rate(sample) * float(sample["bytes"]) / 2**20


def per_message(counter: str) -> Figure:
    """Summed over both nodes."""

    def figure(sample: Sample) -> float | None:
        if not all(counter in sample.get(n, {}) and messages(sample, n) for n in NODES):
            return None
        return float(sum(sample[n][counter] / messages(sample, n) for n in NODES))

    return figure


def kib_per_connection(sample: Sample) -> float | None:
    """The mean of the two ends."""
    if not all(sample[n]["connections"] for n in NODES):
        return None
    return statistics.fmean(sample[n]["kib"] / sample[n]["connections"] for n in NODES)


def ms_per_connection(sample: Sample) -> float:
    return float(sample["us"] / sample["opened"] / 1000)
