#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Measures what amdbpftop costs beside nvtop and radeontop, in one guest and one run."""
import argparse
import json
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import meter
from harness.guest import Guest
from harness.instance import Instance, build
from harness.process import Process
from meter import Tool

SECOND_CPU = "/sys/devices/system/cpu/cpu1/online"
ROUNDS = 5
SETTLE_SECONDS = 8
GRBM_HERTZ = 80
EMPTY_JOBS = 4000
DISPATCHES = 3000
FOR_EVER = ("--seconds", 100000)
GRAPHICS = ("drm_load", "--name", "game_job", "--vram", 64, "--busy-us", 8000, "--idle-us", 8000)
ROCM = ("hsa_load", "--name", "train_job", "--vram", 64, "--busy-us", 40000)
MAKE_BUFFERS = """
import fcntl, os, struct, time
GEM_CREATE, GEM_CLOSE, GTT = 0xc0206440, 0x40086409, 2
node = os.open("/dev/dri/renderD128", os.O_RDWR)
print(flush=True)
while True:
    handle = fcntl.ioctl(node, GEM_CREATE, struct.pack("4Q", 4096, 0, GTT, 0))[:4]
    fcntl.ioctl(node, GEM_CLOSE, handle + bytes(4))
    time.sleep(0.5)
"""


def ours(*options: str) -> Tool:
    return Tool(["amdbpftop", *options], "attaching", "_job")


def warmed(measure: Callable[[], float]) -> float:
    """The first run after probes have come or gone is up to 40% slower, so it is left out."""
    measure()
    return measure()


def report(measure: str, figures: str, ratio: float | None = None, most: float = 0) -> None:
    verdict = "" if ratio is None else f"{ratio:.3g}"
    if ratio is not None and most:
        verdict += f" (target {most:g}: {'met' if ratio <= most else 'MISSED'})"
    print(f"| {measure} | {figures} | {verdict} |", flush=True)


class Bench:
    def __init__(self, guest: Guest, seconds: float) -> None:
        self.guest, self.seconds = guest, seconds
        self.nvtop = Tool([*meter.install_nvtop(guest), "-d", 10], "Device", "Device")

    def load(self, *command: Any) -> Process:
        load = self.guest.spawn([*command, "--wait"])
        load.read_json(timeout=300)
        load.write("\n")
        return load

    def load_both_jobs(self, rocm_options: Sequence[object] = ("--depth", 4)) -> None:
        self.load(*GRAPHICS, *FOR_EVER)
        self.load(*ROCM, *rocm_options, *FOR_EVER)

    def start(self, *tools: Tool) -> list[Process]:
        processes = []
        for tool in tools:
            processes.append(tool.start(self.guest))
            meter.await_text(processes[-1], tool.working_text)
        time.sleep(SETTLE_SECONDS)
        return processes

    def end(self, process: Process) -> None:
        """The probes are detached by a child that outlives the monitor."""
        meter.end(process)
        self.guest.run("while pgrep -x amdbpftop; do sleep 1; done", 300)

    def cpu(self, *processes: Process) -> list[float]:
        return [sum(threads.values())
                for threads in meter.cpu_by_thread(self.guest, list(processes), self.seconds)]

    def beside_nvtop(self, scene: str, both: list[Process], most: float = 0) -> float:
        """nvtop's cost swings as its refreshes drift past ours, so this measures for longer."""
        threads, theirs = meter.cpu_by_thread(self.guest, both, 3 * self.seconds)
        our_ms, their_ms = sum(threads.values()), sum(theirs.values())
        parts = ", ".join(f"{name} {ms:.1f}" for name, ms in sorted(threads.items()))
        report(f"CPU, {scene}", f"{our_ms:.1f} ms/s ({parts}); nvtop {their_ms:.1f}",
               our_ms / their_ms, most)
        return our_ms

    def report_size(self, scene: str, monitor: Process) -> None:
        report(f"Threads, {scene}", "", meter.count_threads(self.guest, monitor), 12)
        report(f"Resident memory in MiB, {scene}", "", meter.resident_mib(self.guest, monitor), 12)

    def two_jobs(self) -> None:
        self.load_both_jobs()
        both = self.start(ours(), self.nvtop)
        self.beside_nvtop("a graphics job and a ROCm job", both, 1.5)
        self.report_size("two jobs", both[0])
        report("BPF maps, MiB", "", meter.maps_mib(self.guest), 8)
        our_calls, their_calls = (meter.calls_per_second(self.guest, one, 10) for one in both)
        report("System calls", f"{our_calls:.0f}/s; nvtop {their_calls:.0f}")

    def two_other_jobs(self) -> None:
        """These ROCm jobs need more samples than one that keeps an even pace."""
        for scene, *options in (("has kernels of 0.1 s", "--busy-us", 100000, "--depth", 4),
                                ("rests between its kernels", "--idle-us", 40000)):
            self.load_both_jobs(options)
            both = self.start(ours(), self.nvtop)
            self.beside_nvtop(f"a graphics job and a ROCm job that {scene}", both)
            self.guest.clean_up()

    def load_many(self, program: str, count: int, kernel_us: int = 1000000) -> None:
        """With short kernels, so many loads would themselves take all of the emulated CPU."""
        self.load(*GRAPHICS, *FOR_EVER)
        for job in range(count):
            self.load(program, "--name", "many_job", "--gpu", job % 2, "--vram", 8, "--busy-us",
                      kernel_us, "--depth", 2, *FOR_EVER)

    def short_kernels(self) -> None:
        self.load_many("hsa_load", 20, 100000)
        self.beside_nvtop("20 jobs, with kernels of 0.1 s", self.start(ours(), self.nvtop))

    def runtime_jobs(self) -> None:
        self.load_many("hsa_load", 20)
        both = self.start(ours(), self.nvtop)
        self.beside_nvtop("20 jobs of the runtime", both, 1.5)
        self.report_size("20 jobs", both[0])
        self.guest.spawn(["crowd", "--processes", 500]).read_json(timeout=300)
        with_500 = self.beside_nvtop("the same with 500 other processes", both, 0.5)
        meter.end(both[1])
        self.guest.spawn(["crowd", "--processes", 4500]).read_json(timeout=600)
        time.sleep(SETTLE_SECONDS)
        (with_5000,) = self.cpu(both[0])
        report("CPU, 5,000 other processes to 500", f"{with_5000:.1f} ms/s", with_5000 / with_500,
               1.2)

    def kfd_jobs(self) -> None:
        self.load_many("kfd_load", 64)
        both = self.start(ours(), self.nvtop)
        self.beside_nvtop("64 jobs of kfd_load", both, 1.5)
        self.report_size("64 jobs", both[0])

    def quiet(self) -> None:
        self.load(*GRAPHICS, "--hold")
        self.beside_nvtop("one idle job", self.start(ours(), self.nvtop))

    def buffers(self) -> None:
        """While a process's buffers come and go, its fdinfo is read in each interval."""
        self.load_both_jobs()
        self.guest.spawn(["python3", "-S", "-c", MAKE_BUFFERS]).readline(timeout=300)
        self.beside_nvtop("two jobs, while buffers are made", self.start(ours(), self.nvtop))

    def bursts(self) -> None:
        self.load(*GRAPHICS, *FOR_EVER)
        self.load(*ROCM, "--duty", 50, *FOR_EVER)
        self.beside_nvtop("two jobs, the ROCm one at 50% duty", self.start(ours(), self.nvtop))

    def grbm(self) -> None:
        self.load(*GRAPHICS, *FOR_EVER)
        one_gpu = ("--no-bpf", "-i", "0", "--single")
        radeontop = Tool(["radeontop", "-p", self.guest.gpus[0].render_node, "-t", GRBM_HERTZ],
                         "", "Graphics pipe")
        on, off, theirs = self.cpu(*self.start(ours(*one_gpu, "--grbm"), ours(*one_gpu, "--no-pc"),
                                               radeontop))
        report(f"CPU added by --grbm, at {GRBM_HERTZ} Hz", f"{on - off:.1f} ms/s; radeontop "
               f"{theirs:.1f}", (on - off) / theirs, 1)

    def allocation_us(self) -> float:
        time.sleep(1)  # Runs with no pause between them get up to 8 times slower, also unwatched.
        return float(json.loads(self.guest.run(["alloc_timer"], 600).stdout)
                     ["tenth_percentile_ns"]) / 1e3

    def watched_and_not(self, measure: Callable[[], float]) -> tuple[list[float], list[float]]:
        watched, alone = [], []
        for _ in range(ROUNDS):
            alone.append(warmed(measure))
            monitor = self.guest.spawn(["amdbpftop", "--json"])
            monitor.read_json(timeout=300)
            watched.append(warmed(measure))
            self.end(monitor)
        return watched, alone

    def allocation(self) -> None:
        watched, alone = self.watched_and_not(self.allocation_us)
        ratios = sorted(one / other for one, other in zip(watched, alone))
        report("Allocating and freeing 64 KiB, watched to not",
               f"{statistics.median(watched):.0f} µs; {statistics.median(alone):.0f}; the rounds "
               f"gave {ratios[0]:.2f} to {ratios[-1]:.2f}", statistics.median(ratios), 1.25)

    def submission_us(self) -> float:
        """All that the guest's CPUs do for a job: the ioctl, the scheduler and the interrupt."""
        command = f"drm_load --jobs {EMPTY_JOBS} --busy-us 0 --depth 1 >/dev/null"
        runs = "grep ^cpu /proc/schedstat"
        output = self.guest.run(f"{runs}; echo; {command}; {runs}", 600).stdout
        before, after = (sum(int(line.split()[7]) for line in part.splitlines())
                         for part in output.split("\n\n"))
        return (after - before) / EMPTY_JOBS / 1e3

    def probe_round(self) -> tuple[float, float, dict[str, meter.Program]]:
        """The probes' time for a job, a submission's with no monitor, and the programs."""
        alone = warmed(self.submission_us)
        monitor = self.guest.spawn(["amdbpftop", "--json"])
        monitor.read_json(timeout=300)
        self.submission_us()
        self.guest.run("echo 1 > /proc/sys/kernel/bpf_stats_enabled")
        self.submission_us()
        self.guest.run("echo 0 > /proc/sys/kernel/bpf_stats_enabled")
        per_job = {name: program for name, program in meter.programs(self.guest).items()
                   if program.runs >= EMPTY_JOBS}
        self.end(monitor)
        return sum(one.run_ns for one in per_job.values()) / EMPTY_JOBS / 1e3, alone, per_job

    def probes(self) -> None:
        rounds = sorted((self.probe_round() for _ in range(ROUNDS)),
                        key=lambda one: one[0] / one[1])
        shares = [100 * total / alone for total, alone, _ in rounds]
        total, alone, per_job = rounds[ROUNDS // 2]
        for name, program in per_job.items():
            report(f"Probe `{name}`", f"{program.run_ns / EMPTY_JOBS / 1e3:.1f} µs a job; "
                   f"{program.instructions} instructions long")
        report("Probes, % of an empty submission", f"{total:.1f} µs of {alone:.0f}; the rounds "
               f"gave {shares[0]:.1f} to {shares[-1]:.1f}", statistics.median(shares), 5)

    def dispatch_us(self) -> float:
        done = self.guest.run(["hsa_load", "--dispatches", DISPATCHES, "--busy-us", 1], 600)
        return float(json.loads(done.stdout)["elapsed_ns"]) / DISPATCHES / 1e3

    def dispatch(self) -> None:
        watched, alone = self.watched_and_not(self.dispatch_us)
        base = statistics.median(alone)
        report("A ROCm dispatch, watched to not (noise: the slowest run alone)",
               f"{statistics.median(watched):.0f} µs; {base:.0f}",
               statistics.median(watched) / base, round(max(alone) / base, 3))

    def first_frame_ms(self, tool: Tool) -> float:
        start = time.monotonic()
        process = tool.start(self.guest)
        meter.await_text(process, tool.first_text)
        elapsed = time.monotonic() - start
        self.end(process)
        return elapsed * 1e3

    def first_frame(self) -> None:
        self.load(*GRAPHICS, "--hold")
        rounds = [[self.first_frame_ms(tool) for tool in (ours(), self.nvtop)]
                  for _ in range(ROUNDS)]
        our_ms, their_ms = (statistics.median(times) for times in zip(*rounds))
        report("First frame", f"{our_ms:.0f} ms; nvtop {their_ms:.0f}", our_ms / their_ms, 1)


PARTS = ("probes", "allocation", "dispatch", "first_frame", "two_jobs", "two_other_jobs",
         "runtime_jobs", "kfd_jobs", "short_kernels", "quiet", "buffers", "bursts", "grbm")


def run_part(part: str, options: argparse.Namespace) -> None:
    """Each has a fresh guest, since nvtop costs a third more in one that has been crowded."""
    guest = Guest((Instance.lasting if options.reuse else Instance.temporary)(options.guest))
    try:
        if not guest.instance.is_running():
            guest.boot()
        # The CPUs take turns on one host thread, so each would be charged for the other's turns.
        guest.run(f"echo 0 > {SECOND_CPU}")
        guest.clean_up()
        getattr(Bench(guest, options.seconds), part)()
        guest.clean_up()
        guest.run(f"echo 1 > {SECOND_CPU}")
    finally:
        if not options.reuse:
            guest.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--guest", default="6.12")
    parser.add_argument("--seconds", type=float, default=20, help="of each CPU measurement")
    parser.add_argument("--reuse", action="store_true", help="use the guest of `vm start`")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part '{unknown.pop()}'")
    build()
    print("| Measure | Figures | Result |\n|---|---|---|")
    for part in options.parts or PARTS:
        run_part(part, options)


if __name__ == "__main__":
    main()
