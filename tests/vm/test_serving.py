# SPDX-License-Identifier: MIT
"""--listen and --gui on the real driver, with Debian's Prometheus, systemd and Chromium."""
import contextlib
import json
import re

import pytest
import yaml

from browser import Browser
from monitor import MIB, run_loads, start_load
from prometheus import documented_queries, run_prometheus
from serving import PACKAGING, scrape, wait_for
from tunnel import tunnel

PORT = 9402
CONTAINER = "c0ffee00" * 8
POD = "12345678-1234-1234-1234-123456789abc"
CGROUPS = {
    "pod": f"kubepods/pod{POD}/{CONTAINER}",
    "job": "system.slice/slurmstepd.scope/job_77/step_0",
    "unit": "system.slice/render.service",
}
NOBODY = ("setpriv", "--reuid", 65534, "--regid", 65534, "--clear-groups")


def inside(cgroup):
    script = 'mkdir -p "$0" && echo $$ > "$0/cgroup.procs" && exec "$@"'
    return "sh", "-c", script, "/sys/fs/cgroup/" + CGROUPS[cgroup]


def wait_until_listening(process):
    wait_for(lambda: "http://" in process.stderr or process.returncode is not None)
    assert process.returncode is None, process.stderr


def check_rocm_time(guest, port):
    """A job that is always busy gains a second in each second, and so do its owners."""
    job = start_load(guest, *inside("job"), *NOBODY, "kfd_load", "--type", "aql", "--packets", 60,
                     "--busy-us", 2_000_000)
    job.write("\n")
    clock = "snapshot_timestamp_seconds"
    first = scrape(port, lambda m: m.value("process_kfd_busy_seconds_total", pid=job.pid))
    last = scrape(port, lambda m: m.value(clock) > first.value(clock) + 4)
    job.signal(9)
    for name, labels in (("process_kfd_busy", {"pid": job.pid}),
                         ("group_kfd_busy", {"user": "nobody"}), ("group_busy", {"slurm_job": 77}),
                         ("group_held", {"slurm_job": 77})):
        before, after = (m.value(f"{name}_seconds_total", **labels) for m in (first, last))
        assert after - before == pytest.approx(last.value(clock) - first.value(clock), rel=0.1)


def test_prometheus_counts_a_job_and_its_hours(guest, tmp_path):
    """The monitor has the DaemonSet's arguments."""
    _, daemon_set, _ = yaml.safe_load_all((PACKAGING / "kubernetes/daemonset.yaml").read_text())
    (container,) = daemon_set["spec"]["template"]["spec"]["containers"]
    guest.gpus[1].set_sensors(throttle_status=0x104, hotspot_celsius=109, gfx_mhz=800)
    monitor = guest.spawn(["amdbpftop", *container["args"], "--state-dir", "/tmp/node"])
    with tunnel(guest, container["ports"][0]["containerPort"]) as port, \
            run_prometheus(tmp_path, port) as prometheus:
        wait_until_listening(monitor)
        scrape(port)
        loads = [start_load(guest, *inside(cgroup), "kfd_load", "--type", "aql", "--packets", 30,
                            "--busy-us", 50000) for cgroup in CGROUPS]
        tenth = 400 if guest.chip == "mi300x" else 100  # of VRAM; idle, so it is a finding
        loads.append(start_load(guest, "drm_load", "--vram", tenth))
        run_loads(*loads)
        job = start_load(guest, *inside("job"), *NOBODY, "drm_load", "--name", "known",
                         "--vram", 64, "--jobs", 137)
        scrape(port, lambda metrics: metrics.all("process_state", name="known", slurm_job=77))
        job.write("\n")
        job.close_stdin()
        assert job.wait() == 0
        guest.run([*NOBODY, "drm_load", "--jobs", 20])  # may live between two snapshots

        for query, expected in (
                (f'amdbpftop_process_submissions_total{{pid="{job.pid}",name="known",'
                 'user="nobody",slurm_job="77"}', 137),
                ('sum(amdbpftop_group_submissions_total{user="nobody"})', 157),
                ('sum(amdbpftop_group_submissions_total{slurm_job="77"})', 137),
                (f'sum(amdbpftop_group_kfd_packets_total{{pod_uid="{POD}"}})', 30),
                (f'sum(amdbpftop_group_kfd_packets_total{{container_id="{CONTAINER}"}})', 30),
                ('sum(amdbpftop_events_total{kind="queue_create"})', 3)):
            wait_for(lambda: prometheus.values(query) == [expected], what=query)
        check_rocm_time(guest, port)
        for query in documented_queries():
            wait_for(lambda: max(prometheus.values(query), default=0) > 0, what=query)
        for alert in ("AmdGpuThrottled", "AmdGpuOverheating"):
            wait_for(lambda: prometheus.values(
                f'ALERTS{{alertname="{alert}",pci="{guest.gpus[1].pci}"}}'), what=alert)
        assert not prometheus.values(
            f'ALERTS{{alertname!="AmdbpftopDown",pci!="{guest.gpus[1].pci}"}}')
        wait_for(lambda: prometheus.values('amdbpftop_process_finding_seconds'))
        scrape(port).lint()
        assert {rule["health"] for rule in prometheus.rules()} == {"ok"}
        assert not prometheus.values('resets(amdbpftop_group_submissions_total[1h]) > 0')


def start_service(guest, options):
    """The guest's init is not systemd, so a user manager of root's applies the unit."""
    # Each needs a new cgroup, since the controllers that the last one enabled keep it out.
    return guest.spawn(["unshare", "--mount", "sh", "-ec", """
        mount -t tmpfs -o mode=755 tmpfs /var/lib
        export XDG_CONFIG_HOME=/var/lib XDG_STATE_HOME=/var/lib
        mkdir -p /run/systemd/system /run/units/amdbpftop.service.d /sys/fs/cgroup/manager$$
        echo $$ > /sys/fs/cgroup/manager$$/cgroup.procs
        cp packaging/amdbpftop.service /run/units
        printf %s "$0" > /run/units/amdbpftop.service.d/test.conf
        export SYSTEMD_UNIT_PATH=/run/units XDG_RUNTIME_DIR=/run
        export SYSTEMD_GENERATOR_PATH=/none SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/none
        exec /lib/systemd/systemd --user --unit=amdbpftop.service --log-target=console
        """, f"""
        [Unit]
        DefaultDependencies=no
        FailureAction=exit-force
        [Service]
        Restart=no
        ExecSearchPath=/run/bin:/bin
        WorkingDirectory=/
        Environment="AMDBPFTOP_OPTIONS=--listen 127.0.0.1:{PORT} {options}"
        StandardOutput=truncate:/run/units/output
        StandardError=truncate:/run/units/errors
        """])


def last_snapshot(guest):
    lines = guest.run("tail -n 2 /run/units/output", check=False).stdout.split("\n")
    return json.loads(lines[-2]) if len(lines) > 1 else None


def test_the_service_s_restrictions_take_nothing_away(guest):
    guest.run("rm -rf /run/units; mkdir -p /tmp/job; cp /run/bin/kernels.hsaco /tmp/job;"
              "chown -R nobody /tmp/job; chmod 700 /tmp/job")
    job = guest.spawn([*NOBODY, "hsa_load", "--code-object", "/tmp/job/kernels.hsaco",
                       "--seconds", 600, "--busy-us", 200000, "--vram", 64, "--wait"])
    pid = job.read_json(timeout=120)["pid"]
    job.write("\n")
    manager = start_service(guest, "--json")
    try:
        def running_job():
            assert manager.returncode is None, \
                manager.stderr + guest.run("cat /run/units/errors", check=False).stdout
            snapshot = last_snapshot(guest)
            return snapshot and snapshot["gpus"][0]["grbm"] and any(
                row["pid"] == pid and row["kernel"] and row["kfd_packets_total"]
                for row in snapshot["processes"]) and snapshot

        snapshot = wait_for(running_job, timeout=90)
        (row,) = [row for row in snapshot["processes"] if row["pid"] == pid]
        assert (row["user"], row["kernel"]) == ("nobody", "gemm_tile")
        assert row["vram_bytes"] >= 64 * MIB
        assert snapshot["bpf"]["mode"] == ("full" if guest.has_btf else "reduced")
        assert snapshot["gpus"][0]["temperature_celsius"]
        assert snapshot["host_cpu_percent"] is not None
        assert not snapshot["warnings"] or snapshot["warnings"] == json.loads(
            guest.run("amdbpftop --json --once", timeout=180).stdout)["warnings"]

        status = guest.run("cat /proc/$(pidof amdbpftop)/status").stdout
        assert "Seccomp:\t2" in status and "NoNewPrivs:\t1" in status
        assert int(re.search(r"CapEff:\t(\w+)", status)[1], 16).bit_count() == 8
        done = json.loads(guest.run([*NOBODY, "drm_load", "--jobs", 25]).stdout)
        with tunnel(guest, PORT) as port:
            metrics = scrape(port, lambda metrics: metrics.all("process_state", state="exited"))
        assert metrics.value("process_submissions_total", pid=done["pid"]) == 25
        assert metrics.value("process_allocations_total", pid=done["pid"]) == done["allocations"]
    finally:
        guest.run("rm -rf /run/systemd /tmp/job", check=False)


def test_the_page_shows_a_stuck_rocm_job_through_a_tunnel(guest):
    monitor = guest.spawn(["amdbpftop", f"--gui={PORT}", "--json"])
    with contextlib.closing(Browser()) as browser, tunnel(guest, PORT) as port:
        wait_until_listening(monitor)
        token = wait_for(lambda: re.search(r"token=\w{32}", monitor.stderr))[0]
        monitor.readline(timeout=180)  # the probes are attached
        # Before the page is open, since each of its requests starts a process in the guest.
        job = start_load(guest, "hsa_load", "--name", "train", "--busy-us", 600_000_000)
        job.write("\n")
        browser.open(f"http://127.0.0.1:{port}/?{token}")
        wait_for(lambda: "train" in "".join(browser.texts('.notice[data-tone="bad"]')))
        browser.click(".notice button")
        wait_for(lambda: "gemm_tile" in "".join(browser.texts(".why p")))
        browser.click(".stacks .toggle")
        browser.text_with(".flame button", "main")
        assert "hsa_load.c:" in browser.text_with(".threads", "train")
        browser.click("dialog .head button")

        browser.go_to("queues")
        assert ("no progress", "gemm_tile") in [(row["state"], row["kernel_short"])
                                                for row in browser.rows("queues")]
        browser.go_to("kernels")
        top = browser.rows("top_kernels")[0]  # one of the runtime's own may have been sampled too
        assert top["kernel_short"] == "gemm_tile"
        assert re.fullmatch(r"~(9\d|100)%", top["percent"])
        browser.go_to("events")
        browser.click("#panel .toggle:not(:empty)")
        # On the newer chips its memory moves as it starts.
        moves = {(kind, "train") for kind in ("queue eviction", "queue restore", "svm migration")
                 if guest.facts.save_area_bytes}
        wait_for(lambda: {(row["kind"], row["name"]) for row in browser.rows("events")} - moves == {
            ("queue create", "train")})
        browser.go_to("activity")
        wait_for(lambda: browser.pairs("#panel .meter").get("Graphics pipe") == "~100%")
        browser.go_to("device")
        assert browser.pairs("#panel .facts div")["Codename"] == guest.facts.codename
        assert browser.errors() == []
