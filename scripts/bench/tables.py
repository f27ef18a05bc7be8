# SPDX-License-Identifier: GPL-2.0
"""The tables of the benchmark's report. Each is a list of rows of named cells."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from samples import (Figure, Ratio, Sample, Samples, Spread, bandwidth, kib_per_connection,
                     ms_per_connection, per_message, rate)

Cell = str | float | Spread | Ratio | None
Row = dict[str, Cell]

LST_TARGETS = {"ping-32": 2.0, "ping-1": 1.2, "read-4k": 1.4, "write-4k": 1.4}
FILE_TARGETS = {"read-4k": 2.0, "write-4k": 1.75, "create": 1.3, "stat": 1.3}
# As a share of stock's, by arm and depth.
MEMORY_TARGETS = {("ours", 8): 1 / 8, ("shared", 8): 1 / 20, ("shared", 32): 1 / 40}
MIXED_ARMS = ("ours-stock", "stock-ours")
busy = per_message("busy_us")


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    rows: list[Row]


def cases(samples: Samples) -> Iterator[tuple[Row, Samples]]:
    for depth in samples.distinct("depth"):
        at_depth = samples.where(depth=depth)
        for row in at_depth.distinct("row"):
            yield {"Work": row, "Depth": depth}, at_depth.where(row=row)


def noise(case: Samples) -> float | None:
    """How far stock typically is from itself within one round."""
    ratios = case.where(arm="control").round_ratios(case.where(arm="stock"), rate)
    return statistics.median(abs(ratio - 1) for ratio in ratios) if ratios else None


def at_least(ratio: Ratio | None, target: float, slack: float | None = None) -> Row:
    verdict = None
    if ratio:
        near = ratio.value >= target * (1 - (slack or 0))
        verdict = "met" if ratio.value >= target else "within noise" if near else "missed"
    return {"Ratio": ratio, "Target": f"≥ {target}", "Verdict": verdict}


def at_most(ratio: Ratio | None, target: float | None) -> Row:
    if target is None:
        return {"Ratio": ratio, "Target": None, "Verdict": None}
    verdict = ("met" if ratio.value <= target else "missed") if ratio else None
    return {"Ratio": ratio, "Target": f"≤ {target}", "Verdict": verdict}


def beside_stock(case: Samples, arm: str, target: float, figure: Figure = rate) -> Row:
    stock, ours = case.where(arm="stock"), case.where(arm=arm)
    return {"Stock": stock.spread(figure), "Ours": ours.spread(figure),
            "Control": case.where(arm="control").over(stock, rate), "Noise": noise(case),
            **at_least(ours.over(stock, rate), target, noise(case))}


def lst_rates(samples: Samples) -> Iterator[Row]:
    for names, case in cases(samples.where(section="lst")):
        figure = bandwidth if case.items[0]["bytes"] else rate
        target = LST_TARGETS.get(str(names["Work"]), 1.0)
        yield {**names, **beside_stock(case, "ours", target, figure)}


def lst_mixed(samples: Samples) -> Iterator[Row]:
    for names, case in cases(samples.where(section="lst")):
        row = dict(names)
        for arm in MIXED_ARMS:
            judged = at_least(case.where(arm=arm).over(case.where(arm="stock"), rate),
                              1.0, noise(case))
            client = arm.split("-")[0]
            row |= {f"Client {client}": judged["Ratio"], f"Verdict, {client}": judged["Verdict"]}
        if set(MIXED_ARMS) & set(case.distinct("arm")):
            yield {**row, "Target": "≥ 1.0"}


def beside_our_own(samples: Samples, arm: str, titles: tuple[str, str]) -> Iterator[Row]:
    """Ours may be no slower than another arm of ours. Its column comes first."""
    for names, case in cases(samples.where(section="lst")):
        figure = bandwidth if case.items[0]["bytes"] else rate
        other, ours = case.where(arm=arm), case.where(arm="ours")
        if other.items:
            yield {**names, titles[0]: other.spread(figure), titles[1]: ours.spread(figure),
                   **at_least(ours.over(other, rate), 0.95, noise(case))}


def lst_beside_release(samples: Samples) -> Iterator[Row]:
    return beside_our_own(samples, "release", ("Release", "Ours"))


def lst_with_replay(samples: Samples) -> Iterator[Row]:
    return beside_our_own(samples, "no-replay", ("Off", "On"))


def lst_beside_verbs(samples: Samples) -> Iterator[Row]:
    raw = samples.where(section="lst", arm="ib_write_bw")
    for names, case in cases(samples.where(section="lst", arm="ours", bytes=2**20)):
        yield {**names, "ib_write_bw": raw.spread(bandwidth), "Ours": case.spread(bandwidth),
               **at_least(case.over(raw, bandwidth), 0.95)}


def lst_cpu(samples: Samples) -> Iterator[Row]:
    for names, case in cases(samples.where(section="lst")):
        stock, ours = case.where(arm="stock"), case.where(arm="ours")
        yield {**names, "Stock": stock.spread(busy), "Ours": ours.spread(busy),
               "Ratio": ours.over(stock, busy)}


def counts(case: Samples) -> Row:
    """The provider's view if it was probed, and else the transport's own."""
    row: Row = {"Packets": case.median(per_message("packets"))}
    for name in ("work_requests", "posts", "completions"):
        probed = case.median(per_message(f"probe_{name}"))
        title = name.replace("_", " ").capitalize()
        row[title] = case.median(per_message(name)) if probed is None else probed
    return row


def lst_counts(samples: Samples) -> Iterator[Row]:
    for names, case in cases(samples.where(section="counts")):
        for arm in case.distinct("arm"):
            one = case.where(arm=arm)
            yield {**names, "Driver": arm, **counts(one),
                   "Receive posts": one.median(per_message("probe_receive_posts")),
                   "Registrations": one.median(per_message("probe_registrations")),
                   "Wake-ups": one.median(per_message("probe_wake_ups"))}


def mlx5_requests(samples: Samples) -> Iterator[Row]:
    requests = per_message("probe_work_requests")
    for names, case in cases(samples.where(section="mlx5")):
        stock, ours = case.where(arm="stock"), case.where(arm="ours")
        yield {**names, "Stock": stock.median(requests), "Ours": ours.median(requests),
               **at_most(ours.over(stock, requests), 1.0)}


def memory(samples: Samples) -> Iterator[Row]:
    for depth in samples.where(section="memory").distinct("depth"):
        case = samples.where(section="memory", depth=depth)
        stock = case.where(arm="stock")
        for arm, queues in (("ours", "own"), ("shared", "shared")):
            ours = case.where(arm=arm)
            yield {"Depth": depth, "Receive queues": queues,
                   "Stock": stock.median(kib_per_connection),
                   "Ours": ours.median(kib_per_connection),
                   **at_most(ours.over(stock, kib_per_connection),
                             MEMORY_TARGETS.get((arm, depth)))}


def scale(samples: Samples) -> Iterator[Row]:
    for title, section, figure in (
        ("KiB for each connection", "scale", kib_per_connection),
        ("ms to open a connection", "scale", ms_per_connection),
        ("Busy µs for each 64-byte PUT", "idle", busy),
    ):
        few, many = (samples.where(section=section, connections=n) for n in (100, 10000))
        if few.items:
            yield {"Figure": title, "With 100": few.spread(figure),
                   "With 10,000": many.spread(figure), **at_most(many.over(few, figure), 1.2)}


def crowd(samples: Samples) -> Iterator[Row]:
    def ms(sample: Sample) -> float:
        return float(sample["us"] / 1000)

    def ms_each(sample: Sample) -> float:
        return ms(sample) / float(sample["count"])

    for title, work, sizes, figure, target in (
        ("ms to show one peer's connections", "one", (50, 5000), ms, 2.0),
        ("ms for each connection in a listing", "all", (500, 5000), ms_each, 1.2),
        ("ms for each connection in top", "top", (500, 5000), ms_each, 1.2),
        ("ms for each net in metrics", "metrics", (100, 1000), ms_each, 1.2),
        ("ms for each net in rmmod", "unload", (100, 1000), ms_each, 1.2),
        ("ms for a first ping, while they close", "ping", (0, 5000), ms, 2.0),
    ):
        few, many = (samples.where(section="crowd", work=work, count=n) for n in sizes)
        if few.items:
            yield {"Figure": title, "Few": sizes[0], "With few": few.spread(figure),
                   "Many": sizes[1], "With many": many.spread(figure),
                   **at_most(many.over(few, figure), target)}


def busy_peers(samples: Samples) -> Iterator[Row]:
    case = samples.where(section="peers")
    for arm, title, target in (("ours", "Ours at both ends", 1.3),
                               ("shared", "The same, with shared queues", 1.3),
                               ("stock-ours", "Stock clients", 1.0)):
        if case.where(arm=arm).items:
            yield {"Drivers": title, **beside_stock(case, arm, target)}


def after_pause(samples: Samples) -> Iterator[Row]:
    case = samples.where(section="pause")
    if case.items:
        yield {**beside_stock(case, "ours", 1.0, lambda sample: rate(sample) / 2**20),
               "Our region commands": case.where(arm="ours").spread(lambda s: s["a"]["commands"])}


def file_system(samples: Samples) -> Iterator[Row]:
    for row in samples.where(section="files").distinct("row"):
        case = samples.where(section="files", row=row)
        yield {"Work": row, **beside_stock(case, "ours", FILE_TARGETS.get(row, 1.0))}


def sleeping_upcalls(samples: Samples) -> Iterator[Row]:
    ordered, ours = (samples.where(section="sleep", arm=arm) for arm in ("release", "ours"))
    if ordered.items:
        yield {"In order": ordered.spread(rate), "Side by side": ours.spread(rate),
               **at_least(ours.over(ordered, rate), 8.0)}


def verbs(samples: Samples) -> Iterator[Row]:
    for size in samples.where(section="verbs").distinct("row"):
        case = samples.where(section="verbs", row=size)
        raw = case.where(arm="ib_write_bw")
        for arm in ("ib_write_bw", "put", "get"):
            one = case.where(arm=arm)
            yield {"Size": str(size), "Work": arm, "Messages/s": one.spread(rate),
                   "MiB/s": one.median(bandwidth), "Ratio": one.over(raw, rate),
                   **counts(one), "Busy µs": one.median(busy)}


def tables(samples: Samples) -> list[Table]:
    every = [Table(make.__name__, title, list(make(samples))) for make, title in (
        (lst_rates, "Ours against stock: pings a second, or MiB/s"),
        (lst_mixed, "Ours at one end, as a ratio to stock at both"),
        (lst_beside_release, "Ours against our last release: pings a second, or MiB/s"),
        (lst_with_replay, "Replay on against off: pings a second, or MiB/s"),
        (lst_beside_verbs, "lst against bare verbs: MiB/s"),
        (lst_cpu, "Busy CPU time for each RPC: µs"),
        (lst_counts, "Counts for each RPC"),
        (mlx5_requests, "Work requests for each RPC, with the limits and quirks of mlx5"),
        (file_system, "A file system with 16 jobs: operations a second"),
        (busy_peers, "250 busy connections: pings a second"),
        (after_pause, "The first burst after 60 s idle: MiB/s"),
        (memory, "Memory for each idle connection: KiB"),
        (scale, "Many connections, with shared receive queues"),
        (crowd, "The tools, among many connections or nets"),
        (sleeping_upcalls, "One connection whose deliveries sleep: pings a second"),
        (verbs, "The selftest against bare verbs, with its costs for each message"),
    )]
    return [table for table in every if table.rows]
