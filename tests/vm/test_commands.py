# SPDX-License-Identifier: MIT
"""`why`, `events` and `doctor`, and the figures for driver developers."""
import json
import re
import signal

import pytest

from monitor import Monitor, run_loads, select, start_load, start_working

NOBODY = ("setpriv", "--reuid", 65534, "--regid", 65534, "--clear-groups")
ENDLESS = ("--busy-us", 600_000_000)
RECORDING = "/tmp/why.gz"


def why_json(guest, pid, *options, prefix=(), status=0):
    result = guest.run([*prefix, "amdbpftop", "why", pid, "--json", *options], check=False,
                       timeout=240)
    print(result.stdout)
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)


def start_recording(guest, *options):
    """One recording answers many questions, where each live `why` would load the probes."""
    guest.run(["rm", "-f", RECORDING])
    return Monitor(guest, "--record", RECORDING, *options)


def why_then(guest, monitor, snapshot, pid, status=0):
    """What `why` says of the recording up to that snapshot."""
    count = monitor.snapshots.index(snapshot) + 1
    seconds = sum(one["interval_seconds"] for one in monitor.snapshots[:count])
    return why_json(guest, pid, "--replay", RECORDING, "--for", f"{seconds:.6f}", "--exit-code",
                    status=status)


def until_findings(monitor, *wanted):
    """The next snapshot that has all of them."""
    return monitor.until(lambda snapshot: all(
        select(snapshot["findings"], **one) for one in wanted) and snapshot)


@pytest.mark.without_btf
@pytest.mark.parametrize("timing", [pytest.param("completion", marks=pytest.mark.every_chip),
                                    "launch"])
def test_why(guest, timing):
    guest.gpus[0].set_read_index_mode(timing)
    # The newer runtime takes more VRAM of its own.
    held = r"9[67]\.\d" if guest.chip == "vega20" else r"\d{3}"
    cases = {
        r"is running kernel gemm_tile at (up to )?[\d.]+ kernel launches/s":
            ["--seconds", 600, "--busy-us", 100000, "--depth", 4],
        r"has made no progress for at least \d+ s in kernel attention<float, 8> "
        r"\(one long kernel or a hang\)": [*ENDLESS, "--kernel", "_Z9attentionIfLi8EEvPT_"],
        r"is waiting at a barrier for at least \d+ s": ["--barrier"],
        rf"is holding {held} MiB and idle for at least \d+ s": ["--vram", 96],
    }
    loads = [start_working(guest, "hsa_load", *options) for options in cases.values()]
    runs, hung, barrier, holder = loads
    holder.read_json()
    monitor = start_recording(guest)
    until_findings(monitor, {"kind": "no_progress", "pid": hung.pid},
                   {"kind": "waiting", "pid": barrier.pid},
                   {"kind": "idle_holding", "pid": holder.pid})
    snapshot = monitor.until(lambda snapshot: any(
        row["kernel"] and row["kfd_packets_per_second"]
        for row in select(snapshot["processes"], pid=runs.pid)) and snapshot)
    monitor.stop()
    for load, pattern in zip(loads, cases):
        why = why_then(guest, monitor, snapshot, load.pid, status=3 if load is hung else 0)
        assert re.fullmatch(rf"PID {load.pid} \(hsa_load\) {pattern}\.", why["detail"][0])


@pytest.mark.without_btf
@pytest.mark.parametrize("load, timing", [("drm_load", "completion"), ("hsa_load", "completion"),
                                          ("hsa_load", "launch")])
def test_why_names_the_cause_of_an_eviction(guest, load, timing):
    guest.gpus[0].set_read_index_mode(timing)
    if load == "drm_load":
        victim = start_load(guest, load, "--vram", 128)
        run_loads(victim)
    else:
        victim = start_working(guest, load, "--vram", 128, "--seconds", 600, "--busy-us", 100000)
    monitor = start_recording(guest)
    mib = guest.facts.crowding_mib if load == "drm_load" else guest.facts.rocm_crowding_mib
    aggressor = start_working(guest, "drm_load", "--vram", mib, "--name", "greedy",
                              "--seconds", 600, "--busy-us", 2_000_000, "--depth", 2)
    monitor.wait_for("events", kind="eviction", pid=victim.pid, cause_pid=aggressor.pid)
    # The driver may restore a ROCm job before a snapshot sees it stopped.
    snapshot = until_findings(monitor, {"pid": victim.pid, "cause_pid": aggressor.pid, **(
        {"ongoing": True} if load == "drm_load" else {})})
    monitor.stop()
    why = why_then(guest, monitor, snapshot, victim.pid)
    assert why["cause_pid"] == aggressor.pid
    assert f"because of PID {aggressor.pid} (greedy)" in "".join(why["detail"][:2])
    if load == "drm_load":
        assert why["verdict"] == "spilled"
        assert re.search(r"has spilled 12\d MiB.* of its VRAM", why["detail"][0])
    else:
        assert monitor.seen("events", kind="queue_eviction", pid=victim.pid)


def test_a_short_look_tells_a_hang_and_without_root_says_that_it_cannot(guest):
    job = start_working(guest, *NOBODY, "hsa_load", *ENDLESS)
    half = start_working(guest, "hsa_load", "--gpu", 1, "--stuck-queue", "--seconds", 600,
                         "--busy-us", 100000)
    start_working(guest, "kfd_load", "--type", "aql", "--packets", 1).read_json()
    once = ["amdbpftop", "--once"]
    check = ["amdbpftop", "--json", "-n", 1, "--filter", "state=no_progress"]
    for command in (once, check):
        assert "Cannot see hangs" in guest.run([*NOBODY, *command]).stdout
    blind = why_json(guest, job.pid, "--for", 1, "--exit-code", prefix=NOBODY)
    assert select(blind["findings"], kind="cannot_see", severity="warning")
    assert re.search("cannot be (seen|told)", blind["detail"][0])

    why = why_json(guest, job.pid, "--for", 1, "--exit-code", status=3)
    assert (why["verdict"], why["findings"][0]["kind"]) == ("no_progress", "no_progress")
    assert "at least" in why["detail"][0] and "Owner: user nobody." in why["detail"]
    text = guest.run(once, timeout=180).stdout
    assert re.search(rf"^critical: GPU 0: PID {job.pid} .* no progress for at least", text, re.M)
    assert re.search(rf"^ *{job.pid} .* no_progress ", text, re.M)
    found = json.loads(guest.run(check, timeout=180).stdout)
    assert {row["pid"]: row["state"] for row in found["processes"]} == {
        job.pid: "no_progress", half.pid: "running"}
    (stuck,) = select(found["findings"], kind="no_progress", pid=half.pid)
    assert "no progress on queue" in stuck["detail"]


@pytest.mark.needs_gfx
def test_findings_of_a_troubled_machine_live_and_replayed(guest):
    monitor = start_recording(guest)
    assert not [one for one in monitor.first["findings"] if one["severity"] != "note"]
    frozen = start_load(guest, "hsa_load", "--gpu", 1, "--name", "frozen", "--vram", 100)
    run_loads(frozen)
    guest.run(["kill", "-STOP", frozen.pid])
    guest.gpus[1].set_sensors(throttle_status=0x104, hotspot_celsius=109, gfx_mhz=800,
                              busy_percent=100)
    monitor.wait_for("events", kind="throttle", gpu=1)
    monitor.until(lambda snapshot: select(snapshot["gpus"], index=1, sclk_hertz=8e8))
    hot = until_findings(monitor, {"kind": "stopped", "pid": frozen.pid},
                         {"kind": "overheating", "gpu": 1},
                         {"kind": "throttled", "gpu": 1, "severity": "warning"})
    assert select(hot["processes"], pid=frozen.pid, state="stopped")
    frozen.signal(signal.SIGKILL)
    monitor.wait_for("events", kind="process_exit", pid=frozen.pid)

    kwin = start_working(guest, "drm_load", "--name", "kwin", "--busy-us", 2000,
                         "--idle-us", 14000, "--seconds", 600)
    hog = start_working(guest, "drm_load", "--name", "hog", "--busy-us", 4_500_000, "--jobs", 9)
    blocked = until_findings(monitor, {"kind": "waiting", "pid": kwin.pid, "cause_pid": hog.pid})
    assert select(blocked["processes"], pid=kwin.pid, state="waiting", cause_pid=hog.pid)
    hog.signal(signal.SIGKILL)
    monitor.stop()

    why = why_then(guest, monitor, blocked, kwin.pid)
    assert (why["verdict"], why["cause_pid"]) == ("waiting", hog.pid)
    assert re.search(rf"is waiting behind PID {hog.pid} \(hog\) on gfx for \d+ s", why["detail"][0])
    why = why_then(guest, monitor, hot, frozen.pid)
    assert why["verdict"] == "stopped"
    for words in ("stopped by a signal", "junction at 109 of 110 C",
                  f"at 800 of {guest.facts.top_mhz} MHz"):
        assert words in "".join(why["detail"])
    why = why_json(guest, frozen.pid, "--replay", RECORDING)
    assert why["detail"][0] == f"PID {frozen.pid} (frozen) was killed by SIGKILL."
    assert "Owner: user root." in why["detail"]
    replayed = guest.run(["amdbpftop", "--replay", RECORDING, "--json"]).stdout.splitlines()
    assert [json.loads(line)["findings"] for line in replayed[:len(monitor.snapshots)]] == [
        snapshot["findings"] for snapshot in monitor.snapshots]


@pytest.mark.disruptive
@pytest.mark.needs_gfx
def test_why_names_the_job_behind_a_reset(guest):
    bystander = start_load(guest, "drm_load", "--name", "kwin")
    monitor = start_recording(guest)
    run_loads(bystander)
    hung = start_working(guest, "drm_load", "--hang", "--name", "hung")
    snapshot = until_findings(monitor, {"kind": "job_timeout", "pid": hung.pid},
                              {"kind": "gpu_reset", "pid": None, "cause_pid": hung.pid},
                              {"kind": "gpu_reset", "pid": bystander.pid, "cause_pid": hung.pid})
    hung.read_json()
    monitor.stop()
    why = why_then(guest, monitor, snapshot, bystander.pid, status=3)
    assert why["cause_pid"] == hung.pid
    assert f"was reset after a job of PID {hung.pid} (hung) timed out" in "".join(why["detail"])


def test_why_without_work_or_a_process(guest):
    opener = guest.spawn(["hsa_load", "--init-only", "--hold"])
    opener.read_json()
    assert why_json(guest, opener.pid, "--for", 0.5)["verdict"] == "unused"
    assert guest.run(["amdbpftop", "why", 1, "--for", 0.1], timeout=180).stdout.startswith(
        "PID 1 has no AMD GPU open.\n")
    result = guest.run(["amdbpftop", "why", 4000000], check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "no process with PID 4000000" in result.stderr


def test_events_command(guest):
    # On the newer chips the driver also stops a new process's queues, to move its buffers.
    kinds = "--kind queue_create,queue_destroy,process_exit" * (guest.chip != "vega20")
    as_text = guest.spawn(f"exec amdbpftop events --all {kinds} 2>&1")
    as_json = guest.spawn(f"exec amdbpftop events --json {kinds} 2>&1")
    for command in (as_text, as_json):
        assert "watching for events" in command.readline(timeout=180)
    load = json.loads(guest.run(["kfd_load", "--type", "sdma", "--destroy-queues"]).stdout)
    events = [as_json.read_json() for _ in range(3)]
    assert [(event["kind"], event["pid"], event["reason"]) for event in events] == [
        ("queue_create", load["pid"], "sdma"), ("queue_destroy", load["pid"], "destroyed"),
        ("process_exit", load["pid"], None)]
    assert as_text.readline().startswith("TIME     EVENT ")
    assert re.fullmatch(rf"[\d:]+ queue_create +{load['pid']} kfd_load +0 root +- +"
                        "created sdma queue 0", as_text.readline().rstrip())
    as_json.close_stdout()  # with nothing to write, it must still notice
    assert as_json.wait() == 0


@pytest.mark.every_kernel
def test_doctor_finds_every_hook_that_the_kernel_has(guest):
    """This is also all that the VM can show of SVM, user-mode graphics queues and wake-ups."""
    symbols = set(guest.run("cut -d' ' -f3 /proc/kallsyms | grep -F '[amdgpu]' | cut -f1")
                  .stdout.split())
    report = json.loads(guest.run(["amdbpftop", "doctor", "--json"], timeout=180).stdout)
    hooks = {check["name"]: check for check in select(report["checks"], kind="hook")}
    assert report["bpf_mode"] == ("full" if guest.has_btf else "reduced")
    assert all(check["state"] == "live" for check in report["checks"]
               if check["name"] in ("bpf", "fdinfo", "kfd", "grbm", "memory", "gpu_wake"))
    for check in select(list(hooks.values()), state="off"):
        if "BTF" in check["reason"]:
            assert not guest.has_btf
        else:
            assert "no such symbol" in check["reason"] and check["target"] not in symbols
    for name in ("svm_fault", "svm_migration", "userq_begin", "userq_end"):
        assert (hooks[name]["state"] == "live") == (hooks[name]["target"] in symbols)


@pytest.mark.without_btf
def test_histograms_and_ioctls(guest):
    quiet = Monitor(guest)
    assert "sys_exit" not in guest.run("bpftool link").stdout
    quiet.stop()
    monitor = Monitor(guest, "--ioctls")
    assert "sys_exit" in guest.run("bpftool link").stdout
    load = start_load(guest, "drm_load", "--jobs", 30, "--busy-us", 40000, "--depth", 6,
                      "--fail-alloc")
    rocm = start_load(guest, "kfd_load", "--type", "aql")
    report, _ = run_loads(load, rocm)
    snapshot = monitor.fresh()
    (row,) = select(snapshot["processes"], pid=load.pid)
    (run,) = select(snapshot["histograms"], pid=load.pid, measure="run")
    (wait,) = select(snapshot["histograms"], pid=load.pid, measure="wait")
    assert run["ring"] == wait["ring"] and run["ring"].startswith(guest.facts.gfx_ring or "comp_")
    assert run["count_total"] == wait["count_total"] == 30 == \
        sum(bucket["count"] for bucket in run["buckets"])
    # That is the first power of two above 40,000 microseconds.
    assert 0.039 < run["p50_seconds"] == min(0.065536, run["max_seconds"])
    assert run["p99_seconds"] == run["max_seconds"]  # of so few jobs
    assert run["seconds_total"] == pytest.approx(row[guest.facts.time_key])
    assert wait["seconds_total"] == pytest.approx(row["queue_wait_seconds_total"])
    assert wait["p50_seconds"] > run["p50_seconds"]  # four jobs wait behind the two on the ring

    calls = {call["ioctl"]: call for call in select(snapshot["ioctls"], pid=load.pid)}
    assert (calls["AMDGPU_CS"]["calls_total"], calls["AMDGPU_CS"]["errors_total"]) == (30, 0)
    assert calls["AMDGPU_GEM_CREATE"]["calls_total"] == report["allocations"] + 1
    assert calls["AMDGPU_GEM_CREATE"]["errors_total"] == 1
    assert calls["AMDGPU_WAIT_CS"]["max_seconds"] > 0.02
    assert select(snapshot["ioctls"], pid=rocm.pid, ioctl="KFD_CREATE_QUEUE", calls_total=1)
