#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Measures how many dispatches are counted by kernel, and what that costs us and the job."""
import argparse
import json
import statistics
import subprocess
from pathlib import Path
from typing import Any

from cost import SECOND_CPU, report, warmed
from harness.guest import Guest
from harness.instance import Instance, build
from monitor import Monitor, run_loads, select, start_load

READER = Path(__file__).resolve().parents[2] / "build/tests/bench/ring_reader"
ROUNDS = 5
PARTS = ("reader", "counts", "speed")


def reader() -> None:
    result = json.loads(subprocess.run([READER], check=True, capture_output=True).stdout)
    report("The reader alone, % of a core for 1,000,000 packets a second",
           f"{result['counted'] / result['seconds']:,.0f} a second; {result['missed']:,} missed",
           100e6 * result["cpu_seconds"] / result["counted"], 10)


def count(guest: Guest, scene: str, slots: int, *options: Any) -> None:
    """The job is older than the monitor, and idle until that runs. The simulator has the truth."""
    gpu = guest.gpus[0]
    before = gpu.counter("dispatches")
    load = start_load(guest, "ring_load", "--slots", slots, "--seconds", 5, "--busy-us", 0,
                      *options)
    monitor = Monitor(guest, interval=1)
    (done,) = run_loads(load)
    monitor.fresh()  # Names come a snapshot after the counts.
    snapshot = monitor.fresh()
    true = gpu.counter("dispatches") - before
    named = sum(row["dispatches_total"] for row in select(snapshot["top_kernels"], pid=load.pid)
                if row["kernel"])
    missed = sum(row["kfd_dispatches_missed_total"] or 0
                 for row in select(snapshot["processes"], pid=load.pid))
    figures = (f"{done['dispatches'] / done['elapsed_ns'] * 1e9:,.0f} a second; {named:,} named "
               f"and {missed:,} missed of {true:,}")
    is_met = named + missed == true if slots == 64 else (named, missed) == (true, 0)
    print(f"| {scene} | {figures} | {100 * named / true:.1f}% (target "
          f"{'an exact sum' if slots == 64 else '100%'}: {'met' if is_met else 'MISSED'}) |",
          flush=True)
    guest.clean_up()


def counts(guest: Guest) -> None:
    count(guest, "Dispatches named, 16,384 slots, a doorbell for each", 16384)
    count(guest, "The same with a doorbell for each 256, as in a graph", 16384, "--batch", 256)
    count(guest, "Dispatches named, 64 slots", 64)
    # The CPUs take turns on one host thread, so the reader's budget pays for the job's turns too.
    guest.run(f"echo 0 > {SECOND_CPU}")
    count(guest, "A doorbell for each 256, with one CPU", 16384, "--batch", 256)
    guest.run(f"echo 1 > {SECOND_CPU}")


def speed(guest: Guest) -> None:
    """Both guest CPUs share one host thread, so all that the monitor takes is the job's loss."""
    def rate() -> float:
        done = json.loads(guest.run(["ring_load", "--seconds", 2, "--busy-us", 0], 300).stdout)
        return float(done["dispatches"] / done["elapsed_ns"] * 1e9)

    watched, alone = [], []
    for _ in range(ROUNDS):
        alone.append(warmed(rate))
        monitor = Monitor(guest, interval=1)
        watched.append(warmed(rate))
        monitor.stop()
        guest.run("while pgrep -x amdbpftop; do sleep 1; done", 300)
    base = statistics.median(alone)
    report("A dispatch at the highest rate, watched to not (noise: the slowest run alone)",
           f"{statistics.median(watched):,.0f} a second; {base:,.0f}",
           base / statistics.median(watched), round(base / min(alone), 3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--guest", default="6.12")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part '{unknown.pop()}'")
    parts = options.parts or PARTS
    print("| Measure | Figures | Result |\n|---|---|---|")
    if "reader" in parts:
        reader()
    if set(parts) == {"reader"}:
        return
    build()
    guest = Guest(Instance.temporary(options.guest))
    try:
        guest.boot()
        if "counts" in parts:
            counts(guest)
        if "speed" in parts:
            speed(guest)
    finally:
        guest.stop()


if __name__ == "__main__":
    main()
