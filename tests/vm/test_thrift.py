# SPDX-License-Identifier: MIT
"""While nothing changes the monitor reads less, and is no less right for it."""
import signal

import pytest

from monitor import Monitor, map_values, select, start_load

# Longer than the monitor goes on reading after a change.
QUIET_SECONDS = 1.5
# Holds a VRAM buffer, as does a child that shares the descriptor. Each line on stdin is a step.
HOLD_BUFFER = """
import fcntl, os, signal, struct
GEM_CREATE, EXPORT, VRAM = 0xc0206440, 0xc00c642d, 4
node = os.open("/dev/dri/renderD128", os.O_RDWR)
handle = fcntl.ioctl(node, GEM_CREATE, struct.pack("4Q", 32 << 20, 0, VRAM, 0))[:4]
if not (child := os.fork()):
    signal.pause()
print(child, flush=True)
for step in iter(input, ""):
    if step == "export":
        fcntl.ioctl(node, EXPORT, handle + bytes(8))
    elif step == "grow":
        fcntl.ioctl(node, GEM_CREATE, struct.pack("4Q", 16 << 20, 0, VRAM, 0))
    elif step == "close":
        os.close(node)
    print(flush=True)
"""


def let_pass(monitor, seconds):
    monitor.fresh()
    while seconds > 0:
        seconds -= monitor.next()["interval_seconds"]


def trace_calls(guest, monitor, call):
    """What strace prints over some snapshots, and their number."""
    tracer = guest.spawn(["strace", "-f", "-qq", "-o", "/tmp/calls", "-e", f"trace={call},write",
                          "-p", monitor.process.pid])
    for _ in range(5):
        monitor.fresh()
    tracer.signal(signal.SIGINT)
    tracer.wait()
    calls = guest.run(["cat", "/tmp/calls"]).stdout
    snapshots = calls.count('write(1, "{\\"schema')
    assert snapshots >= 5
    return calls, snapshots


@pytest.mark.without_btf
@pytest.mark.parametrize("options, thrifty",
                         [([], True), (["--disable-hooks", "buffer_link"], False)])
def test_the_driver_is_not_asked_about_unchanged_memory(guest, options, thrifty):
    loads = [start_load(guest, "drm_load", "--seconds", 600, "--busy-us", 50000),
             start_load(guest, "kfd_load", "--type", "aql", "--seconds", 600, "--busy-us", 50000)]
    monitor = Monitor(guest, *options)
    for load in loads:
        load.write("\n")
    let_pass(monitor, QUIET_SECONDS)
    calls, snapshots = trace_calls(guest, monitor, "openat")
    last = monitor.snapshots[-1]
    for file in (f'"{loads[0].pid}/fdinfo/', f'kfd/proc/{loads[1].pid}"'):
        assert (calls.count(file) < snapshots / 2) == thrifty, (file, snapshots)
    for load in loads:
        (row,) = select(last["processes"], pid=load.pid)
        assert row["gtt_bytes"] > 0 and row["state"] == "running"


@pytest.mark.every_kernel
def test_an_import_shows_at_once(guest):
    monitor = Monitor(guest, "--all", interval=0.2)
    load = guest.spawn(["share_load"])
    size = load.read_json()["bytes"]
    for event, copies in [("shared", 2), ("unshared", 1)] * 2:
        let_pass(monitor, QUIET_SECONDS)
        load.write("\n")
        assert load.read_json()["event"] == event
        assert monitor.process_row(load.pid)["gtt_bytes"] // size == copies


def take_step(monitor, holder, step):
    let_pass(monitor, QUIET_SECONDS)
    holder.write(f"{step}\n")
    holder.readline()


def test_a_close_that_no_probe_sees_shows_in_the_end(guest):
    monitor = Monitor(guest, "--all")
    holder = guest.spawn(["python3", "-S", "-c", HOLD_BUFFER])
    child = int(holder.readline())
    assert monitor.process_row(holder.pid)["vram_bytes"] >= 32 << 20
    take_step(monitor, holder, "close")
    monitor.until(lambda snapshot: select(snapshot["processes"], pid=child))


def test_a_process_that_only_enumerated_a_gpu_has_no_row_and_is_seldom_read(guest):
    """Mesa's drivers make a few small buffers on each GPU that they list."""
    monitor, everything = Monitor(guest, interval=0.3), Monitor(guest, "--all")
    holder = guest.spawn(["python3", "-S", "-c", HOLD_BUFFER.replace("32 << 20", "64 << 10")])
    holder.readline()
    assert everything.process_row(holder.pid)["allocations_total"] == 1
    calls, snapshots = trace_calls(guest, monitor, "pread64")
    assert calls.count(f'"{holder.pid} (python3)') < snapshots / 2 <= calls.count('"1 (agent)')
    assert not monitor.seen("processes", pid=holder.pid)
    holder.write("grow\n")
    holder.readline()
    row = monitor.process_row(holder.pid)
    assert row["allocations_total"] == 2 and row["host_memory_bytes"] > 0


def test_an_export_is_a_change(guest):
    """Not every kernel's fdinfo has a buffer that was never used, so this counts in the probes."""
    def changes():
        return sum(usage["memory_changes"] for usage in map_values(guest, "usages"))

    monitor = Monitor(guest)
    holder = guest.spawn(["python3", "-S", "-c", HOLD_BUFFER])
    holder.readline()
    let_pass(monitor, QUIET_SECONDS)
    before = changes()
    take_step(monitor, holder, "nothing")
    assert changes() == before
    take_step(monitor, holder, "export")
    assert changes() > before
