# SPDX-License-Identifier: MIT
"""--listen, and the limits that it shares with --gui."""
import contextlib
import os
import select
import socket
import subprocess
import time

import pytest

from device_support import Machine, add_npu, metrics_table
from serving import PACKAGING, Server, promtool, request, scrape, wait_for
from sysroot import GIB, fdinfo

SLURM = "0::/system.slice/slurmstepd.scope/job_77/step_0"


@pytest.fixture
def machine(amdbpftop, tmp_path):
    machine = Machine(amdbpftop, tmp_path)
    machine.card = machine.add_gpu()
    return machine


def listen(machine, *options, address="127.0.0.1:0"):
    return Server(machine.command("--listen", address, "-u", 0, *options))


def add_user(machine, pid, vram_kib=4096, **details):
    process = machine.add_process(pid, **details)
    process.open(machine.card, fdinfo(machine.card, pid, vram_kib, engines={"gfx": 0}))
    return process


def test_names_units_and_labels(machine):
    machine.card.write({"gpu_busy_percent": 37})
    add_npu(machine)
    add_user(machine, 100, name="train", command=["train", "--secret"], uid=0, cgroup=SLURM)
    with listen(machine) as server:
        metrics = scrape(server.port, lambda m: m.all("process_vram_bytes"))
        answer = request(server.port, "/metrics", Host="gpu7.example")
    assert server.output == ""
    assert answer.status == 200 and "version=0.0.4" in answer.headers["Content-Type"]
    metrics.lint()
    for line in (
            'amdbpftop_gpu_busy_ratio{pci="0000:03:00.0"} 0.37',
            f'amdbpftop_gpu_vram_total_bytes{{pci="0000:03:00.0"}} {16 * GIB}',
            'amdbpftop_gpu_sclk_hertz{pci="0000:03:00.0"} 500000000',
            'amdbpftop_gpu_sensor_celsius{pci="0000:03:00.0",sensor="edge"} 45',
            'amdbpftop_npu_asleep{pci="0000:c5:00.1"} 0',
            'amdbpftop_process_vram_bytes{pci="0000:03:00.0",pid="100",name="train",user="root",'
            'slurm_job="77",slurm_step="0"} 4194304',
            'amdbpftop_group_vram_bytes{by="job",slurm_job="77",pci="0000:03:00.0"} 4194304',
            'amdbpftop_bpf_mode{mode="off"} 1',
            "# TYPE amdbpftop_process_gfx_busy_seconds_total counter"):
        assert line in metrics.text.split("\n")
    assert "secret" not in metrics.text
    for unknown in ("process_submissions_total", "events_total", "gpu_fan_ratio"):
        assert not metrics.all(unknown)


def test_link_traffic_errors_and_findings(machine):
    machine.card.write({
        "gpu_metrics": metrics_table("1.5", xgmi_read_data_acc=[0, 3] + [0] * 6,
                                     xgmi_write_data_acc=[5] + [0] * 7, pcie_replay_count_acc=7),
        "ras/umc_err_count": "ue: 0\nce: 9\nde: 2\n",
        "ras/gpu_vram_bad_pages": "0x00000001 : 0x00001000 : R\n"})
    with listen(machine) as server:
        metrics = scrape(server.port, lambda m: m.all("gpu_retired_pages")
                         and m.all("gpu_ecc_deferred_total"))
    metrics.lint()
    assert metrics.value("gpu_xgmi_read_bytes_total", link=1) == 3 * 1024
    assert metrics.value("gpu_xgmi_write_bytes_total", link=0) == 5 * 1024
    assert metrics.value("gpu_pcie_replays_total") == 7
    assert metrics.value("gpu_ecc_deferred_total") == 2
    assert metrics.value("gpu_retired_pages") == 1
    assert metrics.value("findings", kind="ecc", severity="warning") == 1
    assert metrics.value("findings", kind="ecc", severity="critical") == 0


def test_a_name_cannot_break_the_format(machine):
    add_user(machine, 100, name=b'a"} 1\nb\\\x1b[2J\xff')
    with listen(machine) as server:
        metrics = scrape(server.port, lambda m: m.all("process_vram_bytes"))
    metrics.lint()
    assert metrics.all("process_vram_bytes")[0].labels["name"] == 'a\\"} 1\\nb\\\\\ufffd[2J\ufffd'


def test_an_owner_s_total_outlives_its_processes(machine):
    total = "group_gfx_busy_seconds_total"
    with listen(machine) as server:
        for pid, seconds, so_far in ((100, 2, 2), (101, 3, 5)):
            process = add_user(machine, pid, cgroup=SLURM)
            scrape(server.port, lambda m: m.all("process_gfx_ratio", pid=pid))
            process.set_fdinfo(3, fdinfo(machine.card, pid, engines={"gfx": seconds * 10**9}))
            scrape(server.port, lambda m: m.value(total, by="job") == so_far)
            process.exit()
            metrics = scrape(server.port, lambda m: m.value("group_processes", by="job") == 0)
    assert metrics.value(total, slurm_job=77) == metrics.value(total, by="user") == 5
    assert metrics.value("process_gfx_busy_seconds_total", pid=100) == 2
    assert not metrics.all("process_vram_bytes") and not metrics.all("group_vram_bytes")


@pytest.mark.parametrize("cap, kept", [(2, {"104", "103"}), (0, set())])
def test_the_cap_keeps_the_largest_and_the_totals(machine, cap, kept):
    for pid in range(100, 105):
        add_user(machine, pid, vram_kib=pid * 1024)
    with listen(machine, "--metrics-processes", cap) as server:
        metrics = scrape(server.port, lambda m: m.value("group_vram_bytes") == 510 << 20)
    assert {sample.labels["pid"] for sample in metrics.samples if "pid" in sample.labels} == kept
    assert metrics.value("omitted_processes") == 5 - cap


def test_a_recording_is_served(machine, tmp_path):
    add_user(machine, 100)
    machine.run("--json", "-n", 3, "--record", tmp_path / "recording")
    with Server([machine.binary, "--replay", tmp_path / "recording",
                 "--listen", "127.0.0.1:0"]) as server:
        metrics = scrape(server.port, lambda m: m.all("process_vram_bytes"))
    assert metrics.value("process_vram_bytes", pid=100) == 4 << 20
    assert metrics.value("gpu_sensor_celsius", sensor="edge") == 45


def test_it_only_reads_and_only_metrics(machine):
    with listen(machine, "--gui") as server:
        page_port = int(server.next_url().split(":")[2].split("/")[0])
        scrape(server.port)
        assert request(server.port, "/metrics", "HEAD")[::2] == (200, "")
        for method in ("POST", "PUT", "DELETE"):
            assert request(server.port, "/metrics", method).status == 405
        for path in ("/", "/update", "/app.js", "/metrics/x"):
            assert request(server.port, path).status == 404
        assert request(page_port, "/metrics").status == 403


def test_there_is_no_answer_of_zeros_before_the_first_snapshot(machine):
    with listen(machine, "--interval", 3600) as server:
        assert request(server.port, "/metrics").status == 503


def is_closed(client):
    try:
        return bool(select.select([client], [], [], 0)[0]) and not client.recv(65536)
    except ConnectionError:
        return True


def test_slow_and_silent_clients_are_cut_off_while_collection_goes_on(machine):
    with listen(machine) as server, contextlib.ExitStack() as stack:
        start = time.monotonic()
        silent, slow = (stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
                        for _ in range(2))
        slow.sendall(b"GET /metrics HTTP/1.1\r\nX: ")
        times = set()

        def both_are_closed():
            with contextlib.suppress(ConnectionError):
                slow.send(b"x")
            times.add(scrape(server.port).value("snapshot_timestamp_seconds"))
            return is_closed(silent) and is_closed(slow)

        wait_for(both_are_closed, timeout=25)
        assert time.monotonic() - start >= 5 and len(times) > 2


def test_silent_clients_cannot_keep_a_scrape_out(machine):
    with listen(machine) as server, contextlib.ExitStack() as stack:
        scrape(server.port)
        before = len(os.listdir(f"/proc/{server.process.pid}/fd"))
        clients = [stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
                   for _ in range(200)]
        assert request(server.port, "/metrics").status == 200
        assert all(map(is_closed, clients[:200 - 64]))
        stack.close()
        wait_for(lambda: len(os.listdir(f"/proc/{server.process.pid}/fd")) <= before)


@pytest.mark.parametrize("sent, status", [
    (b"GET /metrics HTTP/1.1\r\nX: " + b"x" * 40000 + b"\r\n\r\n", b"431"),
    (b"GET /" + b"x" * 40000 + b" HTTP/1.1\r\n\r\n", b"414"),
    (b"POST /metrics HTTP/1.1\r\nHost: a\r\nContent-Length: 9999999999\r\n\r\n", b"405"),
], ids=["header", "path", "body"])
def test_an_oversized_request_is_refused(machine, sent, status):
    with listen(machine) as server:
        with socket.create_connection(("127.0.0.1", server.port), timeout=60) as client:
            client.sendall(sent)
            assert client.recv(100).split()[1] == status
        scrape(server.port)


def test_a_port_in_use_is_named(machine):
    with listen(machine, address="localhost:0") as server:
        for option in (f"--listen=127.0.0.1:{server.port}", f"--gui={server.port}"):
            assert (f"cannot listen on 127.0.0.1:{server.port}: Address already in use"
                    in machine.run(option, status=1).stderr)


@pytest.mark.parametrize("arguments, complaint", [
    ("--listen 9402", "takes ADDR:PORT"),
    ("--listen ::1:9402", "takes ADDR:PORT"),
    ("--listen http://localhost:9402", "takes ADDR:PORT"),
    ("--listen 127.0.0.1:65536", "the port of --listen"),
    ("--listen 127.0.0.1:0 --listen 127.0.0.1:0", "one address"),
    ("--listen 127.0.0.1:0 --once", "--once"),
    ("--gui=http", "--gui takes"),
    ("--gui doctor", "does not go with"),
    ("--metrics-processes 5", "goes only with --listen"),
])
def test_bad_options(machine, arguments, complaint):
    assert complaint in machine.run(*arguments.split(), status=2).stderr


def test_each_alert_fires_for_its_cause():
    promtool("check", "rules", PACKAGING / "prometheus/alerts.yml")
    promtool("test", "rules", PACKAGING / "prometheus/alerts_test.yml")


def test_each_recording_rule_adds_up_the_machines():
    promtool("test", "rules", PACKAGING / "prometheus/rules_test.yml")


def test_only_a_server_needs_its_library(machine, tmp_path):
    (tmp_path / "libmicrohttpd.so.12").touch()
    broken = {**os.environ, "LD_LIBRARY_PATH": str(tmp_path)}
    subprocess.run(machine.command("--once"), env=broken, check=True, capture_output=True)
    done = subprocess.run(machine.command("--listen", "127.0.0.1:0"), env=broken,
                          capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert "serving HTTP needs libmicrohttpd" in done.stderr and "too short" in done.stderr
