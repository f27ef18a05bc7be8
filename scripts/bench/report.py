# SPDX-License-Identifier: GPL-2.0
"""From the benchmark's samples to Markdown, JSON and a plot.

usage: report.py SAMPLES DIRECTORY
"""

import dataclasses
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from samples import Figure, Ratio, Samples, Spread, bandwidth, rate
from tables import Cell, Table, tables


def number(value: float) -> str:
    if isinstance(value, int) or abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


def text(cell: Cell) -> str:
    if cell is None:
        return "n/a"
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Spread):
        extremes = f" ({number(cell.low)}–{number(cell.high)})" if cell.count > 1 else ""
        return number(cell.median) + extremes
    if isinstance(cell, Ratio):
        extremes = f" ({cell.low:.2f}–{cell.high:.2f})" if cell.low is not None else ""
        return f"{cell.value:.{3 if cell.value < 0.2 else 2}f}{extremes}"
    return number(cell)


def markdown(table: Table) -> Iterator[str]:
    lines = [list(table.rows[0]), *([text(c) for c in row.values()] for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    yield f"\n### {table.title}\n"
    for line in lines:
        yield "| " + " | ".join(map(str.ljust, line, widths)) + " |"


def conditions(samples: Samples) -> Iterator[str]:
    for run in samples.where(section="machine").items:
        node = run["a"]
        lustre = f", Lustre {node['lustre']}" if node["lustre"] else ""
        yield f"Measured at {run['version']} on {run['machine']}."
        yield f"Linux {node['kernel']}{lustre}, device {node['device']}, CPUs: {node['cpus']}."
        rounds = [f"{len(samples.where(section=name).distinct('round'))} of {name}"
                  for name in samples.distinct("section")
                  if name in ("verbs", "scale", "lst", "peers", "files")]
        yield f"Windows of {run['duration']} s. Rounds: {', '.join(rounds) or 'one'}."
    if len(host := samples.where(section="host").items) == 2:
        stolen, ticks = (host[1][key] - host[0][key] for key in ("stolen", "ticks"))
        yield f"The host lost {stolen / (ticks or 1):.1%} of its CPU time to a hypervisor."
    for failure in samples.where(section="failure").items:
        yield f"\n**Failed:** {failure['what']}"


def curves(samples: Samples) -> dict[str, Samples]:
    verbs, lst = samples.where(section="verbs"), samples.where(section="lst")
    found = {arm: verbs.where(arm=arm) for arm in verbs.distinct("arm")}
    for depth in lst.distinct("depth")[:1]:
        for arm in ("stock", "ours"):
            for work in ("read", "write"):
                rows = lst.where(arm=arm, depth=depth).items
                found[f"lst {work}, {arm}, depth {depth}"] = Samples(
                    [s for s in rows if s["row"].startswith(work)])
    return {name: curve for name, curve in found.items() if curve.items}


def panel(label: str, found: dict[str, Samples], figure: Figure) -> Iterator[str]:
    yield f"set ylabel '{label}'"
    yield "plot " + ", ".join(f"'-' with yerrorlines title '{name}'" for name in found)
    for curve in found.values():
        for size in sorted(curve.distinct("bytes")):
            if spread := curve.where(bytes=size).spread(figure):
                yield f"{size} {spread.median} {spread.low} {spread.high}"
        yield "e"


def plot(samples: Samples, path: Path) -> None:
    path.unlink(missing_ok=True)
    if not (found := curves(samples)):
        return
    if not shutil.which("gnuplot"):
        print("There is no gnuplot, and so no plot.", file=sys.stderr)
        return
    script = ["set terminal svg size 1100,460 noenhanced background 'white'",
              "set multiplot layout 1,2", "set logscale x 2", "set logscale y", "set grid",
              "set xrange [32:2**21]", "set xlabel 'Size, with 8 in flight'",
              "set xtics ('64' 64, '4 KiB' 2**12, '64 KiB' 2**16, '1 MiB' 2**20)",
              "set key bottom right", *panel("MiB/s", found, bandwidth),
              "unset key", *panel("Messages a second", found, rate), "unset multiplot"]
    with path.open("w") as svg:
        subprocess.run(["gnuplot"], input="\n".join(script), text=True, stdout=svg, check=True)


def main(source: Path, out: Path) -> int:
    try:
        samples = Samples.read(source)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read the samples in {source}: {error}")
    found = tables(samples)
    failures = samples.where(section="failure").distinct("what")
    report = "\n".join([*conditions(samples), *(line for t in found for line in markdown(t))])
    print(report)
    (out / "report.md").write_text(report + "\n", encoding="utf-8")
    (out / "report.json").write_text(json.dumps(
        {"machine": samples.where(section="machine").items, "failures": failures,
         "tables": {table.name: table.rows for table in found}},
        default=dataclasses.asdict, indent=1) + "\n")
    plot(samples, out / "plot.svg")
    print(f"\nThe samples, the report and its JSON and plot are in {out}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
