# SPDX-License-Identifier: MIT
"""What is left when privilege, a hook or the driver itself is taken away, and what is said."""
import json
import signal

import pytest

from monitor import MIB, Monitor, rocm_vram, run_loads, select, start_load

AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
IN_CONTAINER = ("unshare", "--pid", "--fork", "--kill-child", "--mount-proc")


def doctor(guest, *prefix):
    report = json.loads(guest.run([*prefix, "amdbpftop", "doctor", "--json"], timeout=180).stdout)
    return {check["name"]: check for check in report["checks"]}


def test_without_privilege(guest):
    graphics = start_load(guest, *AS_NOBODY, "drm_load", "--vram", 20, "--seconds", 600,
                          "--busy-us", 50000)
    rocm = start_load(guest, "hsa_load", "--vram", 30, "--busy-us", 600_000_000)
    for load in (graphics, rocm):
        load.write("\n")
    monitor = Monitor(guest, prefix=AS_NOBODY, interval=1)
    assert monitor.first["bpf"]["mode"] == "off" and "sudo" in monitor.first["bpf"]["reason"]
    row = monitor.process_row(graphics.pid)
    assert 20 * MIB <= row["vram_bytes"] < 21 * MIB and row[guest.facts.load_key] > 0
    assert (row["user"], row["submissions_total"], row["allocations_total"]) == \
        ("nobody", None, None)
    row = monitor.process_row(rocm.pid)  # root's, so known from KFD alone
    assert row["vram_bytes"] == pytest.approx(rocm_vram(guest, rocm.ready), abs=MIB)
    # Only its waves would tell, and with GFXOFF they are not counted.
    assert (row["queues"], row["state"]) == (2, None if guest.chip == "navi31" else "running")
    assert row["compute_percent"] is row["kfd_busy_percent"] is row["kfd_packets_total"] is None
    assert "sudo" in doctor(guest, *AS_NOBODY)["bpf"]["reason"]


def test_in_a_pid_namespace(guest):
    rocm = start_load(guest, "kfd_load", "--type", "aql", "--vram", 30)
    monitor = Monitor(guest, prefix=IN_CONTAINER)
    assert monitor.first["bpf"]["mode"] == "off" and "--pid=host" in monitor.first["bpf"]["reason"]
    row = monitor.process_row(rocm.pid)
    assert (row["name"], row["ns_pid"], row["queues"]) == (None, None, 1)
    assert row["kfd_vram_bytes"] >= 30 * MIB
    assert "PID namespace" in doctor(guest, *IN_CONTAINER)["bpf"]["reason"]


def test_in_a_time_namespace(guest):
    load = start_load(guest, "drm_load", "--jobs", 5)
    monitor = Monitor(guest, prefix=("unshare", "--time", "--boottime", 5000, "--fork",
                                     "--kill-child"))
    run_loads(load)
    row = monitor.process_row(load.pid)
    assert (row["exited"], row["submissions_total"]) == (False, 5)
    assert 0 < row["elapsed_seconds"] < 1000


def test_a_missing_hook_costs_only_its_feature(guest):
    monitor = Monitor(guest, "--disable-hooks", "job_done,buffer_move,queue_add")
    load = start_load(guest, "drm_load", "--jobs", 10, "--busy-us", 50000, "--vram", 8)
    rocm = start_load(guest, "kfd_load", "--type", "aql", "--packets", 9)
    run_loads(load, rocm)
    row = monitor.process_row(load.pid)
    assert row["allocations_total"] is row["vram_peak_bytes"] is None
    assert row["submissions_total"] == 10 and row["vram_bytes"] >= 8 * MIB
    assert 0.5 <= row[guest.facts.time_key] < 2  # the other two have stand-ins
    assert monitor.process_row(rocm.pid)["kfd_packets_total"] == 9
    (warning,) = monitor.first["warnings"]
    assert warning.endswith("`amdbpftop doctor`: job_done, buffer_move")


def test_new_clients_are_found_without_sweeping_proc(guest):
    bystander = guest.spawn(["sleep", 600])
    monitor = Monitor(guest, "-u", 0)
    tracer = guest.spawn(["strace", "-f", "-qq", "-o", "/tmp/calls", "-e", "trace=%file", "-p",
                          monitor.process.pid])
    monitor.fresh()
    load = start_load(guest, "drm_load", "--vram", 12)
    assert monitor.process_row(load.pid)["vram_bytes"] >= 12 * MIB
    tracer.signal(signal.SIGINT)
    tracer.wait()
    calls = guest.run(["cat", "/tmp/calls"]).stdout
    assert f'"{load.pid}/fdinfo/' in calls
    assert f'"{bystander.pid}/' not in calls


@pytest.mark.without_btf
@pytest.mark.disruptive
@pytest.mark.not_on("mi300x", reason="the driver oopses when it binds the simulated chip again")
def test_the_driver_can_be_reloaded(guest):
    monitor = guest.spawn(["amdbpftop", "--json", "--interval", 0.5])
    live_mode = monitor.read_json(timeout=180)["bpf"]["mode"]
    events = []

    def wait_until(condition):
        for _ in range(600):
            snapshot = monitor.read_json(timeout=180)
            events.extend(event["kind"] for event in snapshot["events"])
            if condition(snapshot):
                return snapshot
        pytest.fail(f"never came; the last was {snapshot}")

    assert guest.run("rmmod amdgpu", check=False).returncode != 0
    monitor.signal(signal.SIGUSR1)
    assert "let go" in wait_until(lambda s: s["bpf"]["mode"] == "off")["bpf"]["reason"]
    guest.unload_driver()
    wait_until(lambda snapshot: not snapshot["gpus"])
    guest.load_driver()
    snapshot = wait_until(lambda s: s["bpf"]["mode"] == live_mode and len(s["gpus"]) == 2)
    assert [(gpu["index"], gpu["pci"]) for gpu in snapshot["gpus"]] == \
        [(index, gpu.pci) for index, gpu in enumerate(guest.gpus)]
    assert [kind for kind in events if kind.startswith("driver")] == \
        ["driver_unload", "driver_load"]
    report = json.loads(guest.run(["drm_load", "--jobs", 17]).stdout)
    snapshot = wait_until(lambda s: select(s["processes"], pid=report["pid"], exited=True))
    assert select(snapshot["processes"], pid=report["pid"])[0]["submissions_total"] == 17


def test_a_kernel_whose_modules_have_no_btf_is_told_so(guest):
    only_vmlinux = ("unshare", "--mount", "sh", "-ec", """
        mount -t tmpfs tmpfs /mnt
        touch /mnt/vmlinux
        mount --bind /sys/kernel/btf/vmlinux /mnt/vmlinux
        mount --rbind /mnt /sys/kernel/btf
        exec "$@" """, "sh")
    bpf = Monitor(guest, prefix=only_vmlinux).first["bpf"]
    assert bpf["mode"] == "off" and "CONFIG_DEBUG_INFO_BTF_MODULES" in bpf["reason"]


@pytest.mark.disruptive(ends_guest=True)
def test_lockdown(guest):
    load = start_load(guest, "drm_load", "--vram", 12)
    run_loads(load)
    guest.run("echo integrity > /sys/kernel/security/lockdown")
    assert doctor(guest)["job_submit"]["state"] == "live"
    guest.run("echo confidentiality > /sys/kernel/security/lockdown")
    monitor = Monitor(guest)
    assert monitor.first["bpf"]["mode"] == "off" and "lockdown" in monitor.first["bpf"]["reason"]
    assert monitor.process_row(load.pid)["vram_bytes"] >= 12 * MIB
