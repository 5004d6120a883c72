# SPDX-License-Identifier: MIT
"""What only an MI300X has: partitions, dies, an energy counter and demand paging."""
import contextlib
import re
import signal

import pytest

from monitor import MIB, Monitor, run_loads, select, start_load, start_working

pytestmark = pytest.mark.chip("mi300x")
BUSY = ("--seconds", 600, "--busy-us", 200_000, "--depth", 2)


def set_mode(guest, gpu, mode):
    """KFD refuses until it has let go of the processes that have ended."""
    guest.run(f"until echo {mode} >{gpu.sysfs}/current_compute_partition; do sleep 0.2; done",
              timeout=120)


@contextlib.contextmanager
def partitioned(guest, gpu, mode):
    set_mode(guest, gpu, mode)
    try:
        yield
    finally:
        guest.clean_up()
        set_mode(guest, gpu, "SPX")


def check_sensors_and_energy(guest, monitor):
    gpu = guest.gpus[1]
    gpu.set_sensors(power_watts=612, hotspot_celsius=83, memory_celsius=71, gfx_mhz=1875,
                    memory_busy_percent=44, throttle_status=1 << 1)
    before = gpu.counter("microjoules")
    first = monitor.fresh()["gpus"][1]
    inner = -gpu.counter("microjoules")
    monitor.fresh()
    inner += gpu.counter("microjoules")
    last = monitor.fresh()["gpus"][1]
    outer = gpu.counter("microjoules") - before
    joules = last["energy_joules_total"] - first["energy_joules_total"]
    assert 0 < inner <= joules * 1e6 <= outer
    expected = {"name": "AMD Instinct MI300X", "gfx_target": "gfx942", "compute_units": 304,
                "compute_partition_mode": "SPX", "memory_partition_mode": "NPS1",
                "render_node": gpu.render_node.rpartition("/")[2], "power_watts": 612,
                "power_cap_watts": 750, "temperature_celsius": 83, "sclk_hertz": 1875e6,
                "memory_busy_percent": 44, "fan_rpm": None, "throttled": True}
    assert {key: last[key] for key in expected} == expected
    assert "PPT" in last["throttle_reasons"]
    assert last["metrics"]["temperature_mem_celsius"] == 71


def emitted_fences(guest):
    text = guest.run(f"cat /sys/kernel/debug/dri/{guest.gpus[0].pci}/amdgpu_fence_info").stdout
    return set(re.findall(r"\((comp_\S+)\) ---\n.*\nLast emitted +(\w+)", text))


def check_every_compute_ring(guest, monitor):
    before = emitted_fences(guest)
    load = start_load(guest, "drm_load", "--engine", "compute", "--threads", 16, "--rings", 8,
                      "--jobs", 256, "--busy-us", 1_000_000)
    (report,) = run_loads(load)
    snapshot = monitor.fresh()
    (row,) = select(snapshot["processes"], pid=load.pid)
    rings = select(snapshot["histograms"], pid=load.pid, measure="run")
    assert row["jobs_total"] == report["jobs"] == sum(ring["count_total"] for ring in rings)
    assert {ring["ring"].split(".")[0] for ring in rings} == {f"comp_{die}" for die in range(8)}
    # The first ring of each die is kept for contexts of high priority.
    urgent = start_load(guest, "drm_load", "--engine", "compute", "--threads", 2, "--rings", 8,
                        "--jobs", 16, "--busy-us", 1_000_000, "--high-priority")
    run_loads(urgent)
    rings += select(monitor.fresh()["histograms"], pid=urgent.pid, measure="run")
    # The scheduler picks the rings, and may leave one out if another has become free meanwhile.
    used = {name for name, _ in emitted_fences(guest) - before}
    assert {ring["ring"] for ring in rings} == used
    assert len(before) == 64 and len(used) > 56


def check_a_job_on_each_of_several_partitions(guest, monitor):
    # The mode is a setting, and those are read every 5 s.
    monitor.wait_for("gpus", index=0, compute_partition_mode="CPX")
    gpu = monitor.until(lambda snapshot: len(snapshot["gpus"][0]["partitions"]) == 8
                        and snapshot["gpus"][0])
    index = [partition["runtime_index"] for partition in gpu["partitions"]]
    jobs = {1: (start_working(guest, "kfd_load", "--gpu", index[1], "--vram", 64, *BUSY), 64),
            4: (start_working(guest, "hsa_load", "--gpu", index[4], "--vram", 200, *BUSY), 200),
            6: (start_load(guest, "hsa_load", "--gpu", index[6], "--vram", 300), 300),
            7: (start_working(guest, "drm_load", "--gpu", index[7], "--engine", "compute",
                              "--vram", 16, *BUSY), 16)}

    def loads_are_apart(snapshot):
        loads = [partition["busy_percent"] for partition in snapshot["gpus"][0]["partitions"]]
        return all(load > 80 if n in (1, 4, 7) else load == 0
                   for n, load in enumerate(loads)) and snapshot

    monitor.fresh()
    snapshot = monitor.until(loads_are_apart)
    gpu, other = snapshot["gpus"]
    assert 25 < gpu["busy_percent"] <= 38 and other["busy_percent"] == 0
    for number, partition in enumerate(gpu["partitions"]):
        assert (partition["vram_total_bytes"], partition["compute_units"]) == (512 * MIB, 38)
        if number not in jobs:
            assert partition["vram_used_bytes"] < 4 * MIB
    for number, (load, mib) in jobs.items():
        (row,) = select(snapshot["processes"], pid=load.pid)
        assert (row["gpu"], row["partition"]) == (0, number)
        assert mib * MIB <= row["vram_bytes"] < (mib + 50) * MIB
        assert mib * MIB <= gpu["partitions"][number]["vram_used_bytes"] < (mib + 50) * MIB
    monitor.until(lambda snapshot: select(snapshot["processes"], pid=jobs[4][0].pid,
                                          kernel="gemm_tile", state="running"))
    # It holds most of its partition, but little of the GPU.
    monitor.wait_for("findings", kind="idle_holding", pid=jobs[6][0].pid, partition=6)


@pytest.mark.disruptive  # KFD numbers its nodes anew.
def test_spx_then_cpx_while_the_monitor_runs(guest):
    monitor = Monitor(guest)
    assert monitor.first["warnings"] == []
    check_sensors_and_energy(guest, monitor)
    check_every_compute_ring(guest, monitor)
    with partitioned(guest, guest.gpus[0], "CPX"):
        check_a_job_on_each_of_several_partitions(guest, monitor)
        assert monitor.snapshots[-1]["bpf"]["lost_events_total"] == 0


def test_kfds_counters_reach_the_registers_only_as_the_guard_allows(guest):
    gpu = guest.gpus[0]

    def reads_during(monitor):
        monitor.fresh()
        before = [gpu.counter(name) for name in ("wave_reads", "sdma_activity_reads")]
        for _ in range(3):
            monitor.fresh()
        return gpu.counter("wave_reads") - before[0], gpu.counter("sdma_activity_reads") - before[1]

    paused = start_load(guest, "kfd_load", "--pause", *BUSY)
    assert run_loads(paused)[0]["event"] == "paused"
    monitor = Monitor(guest)
    monitor.wait_for("processes", pid=paused.pid, state="evicted")
    assert reads_during(monitor) == (0, 0)

    before = gpu.counter("sdma_activity_reads")
    paused.write("\n")
    start_working(guest, "kfd_load", "--type", "sdma", *BUSY)
    monitor.until(lambda snapshot: any(row["cu_occupancy"] for row in snapshot["processes"])
                  and gpu.counter("sdma_activity_reads") > before)
    monitor.process.signal(signal.SIGKILL)
    assert reads_during(Monitor(guest, "--no-pc")) == (0, 0)


@pytest.mark.parametrize("pages", [256, pytest.param(8192, marks=pytest.mark.thorough)])
def test_managed_memory_and_a_storm_of_faults(guest, pages):
    """The larger storm has more faults and migrations than the ring buffer has room for events."""
    monitor = Monitor(guest)
    load = start_load(guest, "svm_load", "--pages", pages)
    held = monitor.process_row(load.pid)["kfd_vram_bytes"]
    raised = -guest.gpus[0].counter("retry_faults")
    monitor.process.signal(signal.SIGSTOP)
    (report,) = run_loads(load)
    monitor.process.signal(signal.SIGCONT)
    raised += guest.gpus[0].counter("retry_faults")

    def by_kfd(name):
        return int(guest.run(["cat", f"/sys/class/kfd/kfd/proc/{load.pid}"
                              f"/counters_{report['gpu_id']}/{name}"]).stdout)

    def total(key, **wanted):
        return sum(event[key] for event in monitor.seen(
            "events", pid=load.pid, pci=guest.gpus[0].pci, **wanted))

    monitor.fresh()
    row = monitor.process_row(load.pid)
    assert pages <= total("count", kind="svm_fault") <= min(raised, by_kfd("faults"))
    # A page can fault again before its new place is mapped, and the driver then tries again.
    tried = total("bytes", kind="svm_migration", reason="to_gpu") / 4096
    assert by_kfd("page_in") == pages <= tried <= total("count", kind="svm_fault")
    assert pages * 4096 <= row["vram_bytes"] - held < pages * 4096 + MIB

    assert run_loads(load)[0]["event"] == "returned"
    monitor.fresh()
    assert total("bytes", kind="svm_migration", reason="from_gpu") >= by_kfd("page_out") * 4096 > 0
    assert not monitor.seen("events", kind="vm_fault")
    assert monitor.snapshots[-1]["bpf"]["lost_events_total"] == 0
