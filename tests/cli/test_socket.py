# SPDX-License-Identifier: MIT
"""The service's socket: what each user is shown, and what a bad client cannot do."""
import contextlib
import json
import os
import pathlib
import re
import shutil
import signal
import socket
import subprocess

import pytest

import recordings
import shared_node
from recordings import small_frame
from service_support import ALICE, BOB, CAROL, own_service, wait_for
from sysroot import GIB
from test_processes import Machine
from tmux import Tmux

pytestmark = pytest.mark.skipif(os.geteuid(), reason="only root can be two users")
SINCE = ["--since", "2030-01-01"]


@pytest.fixture
def service(amdbpftop):
    with own_service(amdbpftop) as service:
        yield service


@pytest.fixture
def root(tmp_path):
    root = Machine(tmp_path / "root")
    root.add_client(100, "train", vram_mib=4096, uid=ALICE).use_kfd(root.gpu, 3 * GIB, 2, 60)
    root.add_client(200, "game", vram_mib=512, uid=BOB)
    return root


def by_pid(snapshot):
    return {row["pid"]: row for row in snapshot["processes"]}


def secret_scene(second):
    """Rank 5 holds up Alice's job. Bob's game waits behind her, and cannot allocate."""
    frame = shared_node.training(second)
    for row in frame["processes"]:
        if row.get("uid") == ALICE:
            row.update(user=str(ALICE), kfd_vram_bytes=140 * GIB, slurm_job_name="SECRET name",
                       kernel=row["kernel"] and row["kernel"].replace("(", "_SECRET(", 1))
    shared_node.add_process(frame, 300, 0, 1, 5, name="game", user=str(BOB), uid=BOB, queues=0,
                            state="waiting", cause_pid=41200, kernel="bobs_own")
    rank = {"pid": shared_node.STRAGGLER, "name": "python3", "uid": ALICE, "gpu": 5}
    frames = [{"function": "SECRET_load", "file": "SECRET.py", "line": 8, "language": "python"}]
    frame["queues"] = [{**rank, "id": 0, "kernel": "SECRET_queue"}]
    frame["top_kernels"].append({**rank, "kernel": "SECRET_top"})
    frame["stack_targets"] = [{**rank, "state": "ready", "note": "SECRET", "rounds": 1}]
    frame["stacks"] = [{**rank, "is_main": True, "is_latest": True, "samples": 1, "stack": frames}]
    frame["sites"] = [{**rank, "live_bytes": 1, "stack": frames}]
    event = {"timestamp": frame["timestamp"], "count": 1, "gpu": 0}
    frame["events"] = [
        {**event, "kind": "vm_fault", "pid": 41200, "user": str(ALICE), "address": "0xSECRET",
         "detail": "GPU page fault at 0xSECRET"},
        {**event, "kind": "gpu_reset", "reason": "job", "victims": "PID 41200 (SECRET)",
         "cause_pid": 41200, "detail": "GPU reset; it hit PID 41200 (SECRET)"},
        {**event, "kind": "alloc_failed", "pid": 300, "name": "game", "user": str(BOB),
         "bytes": 90 * GIB, "reason": "vram", "error": "ENOMEM", "detail": "could not allocate"},
    ] * (second == 45)
    return frame


def test_nothing_private_reaches_another_user(service, tmp_path):
    file = recordings.write(tmp_path / "r", map(secret_scene, range(50)))
    service.start("--replay", file)
    wait_for(lambda: service.lines("--once")[0]["timestamp"] == small_frame(49)["timestamp"])
    requests = [(b"watch", 2), (b"index", 1), (b"frame at=1893456045 since=0", 1),
                (b"report by=user,job", 1)]

    def raw(user):
        return [line.decode() for request, count in requests
                for line in service.ask(request, count, user)]

    assert all("SECRET" in line for line in raw(ALICE)[:2] + raw(0)[:2] + raw(ALICE)[3:4])
    for user in (BOB, CAROL):
        assert [line for line in raw(user) if "SECRET" in line or "holder" in line] == []
    assert "bobs_own" not in "".join(raw(ALICE))

    (whole,), (hers,), (his,) = (service.lines("--once", user=user) for user in (0, ALICE, BOB))
    assert by_pid(hers)[41200] == by_pid(whole)[41200] and 300 not in by_pid(hers)
    assert hers["stacks"] == whole["stacks"] != []
    straggler, = (row for row in whole["findings"] if row["kind"] == "straggler")
    assert straggler in hers["findings"]

    theirs = by_pid(his)[41200]
    assert (theirs["slurm_job"], theirs["vram_bytes"]) == ("4712", 140 * GIB)
    (past,) = service.lines(*SINCE, "--once", user=BOB)
    assert theirs["command"] and by_pid(past)[41200]["command"] is None
    assert theirs["state"] is theirs["gpu_percent"] is theirs["rank"] is None
    assert [gpu["power_watts"] for gpu in his["gpus"]] == \
        [gpu["power_watts"] for gpu in whole["gpus"]]
    told = {row["kind"]: row["detail"] for row in his["findings"]}
    assert set(told) == {"gpu_reset", "waiting", "alloc_failed", "cannot_see"}
    assert "is waiting behind PID 41200 (pt_main_thread)" in told["waiting"]
    assert "could not allocate 90.0 GiB of VRAM" in told["alloc_failed"]
    assert [row["kind"] for row in service.lines("events", *SINCE, user=BOB)] == \
        ["gpu_reset", "alloc_failed"]
    assert [row["user"] for row in service.lines("report", user=BOB)[0]["rows"]] == [str(BOB)]
    assert "SECRET_load" in service.run("why", "--job", "4712", *SINCE, user=ALICE).stdout

    service.stop()
    assert "Permission denied" in service.run(*SINCE, user=BOB, status=1).stderr


def test_a_user_sees_what_proc_would_show(service, root):
    service.start("--sysroot", root.path)
    (hers,), (his,) = (service.lines("--once", user=user) for user in (ALICE, BOB))
    assert {pid: row["vram_bytes"] for pid, row in by_pid(hers).items()} == {100: 4 * GIB}
    assert {pid: row["vram_bytes"] for pid, row in by_pid(his).items()} == \
        {100: 3 * GIB, 200: GIB // 2}
    root.write({"proc/1/mountinfo": "22 1 0:21 / /proc rw - proc proc rw,hidepid=invisible"})
    assert list(by_pid(service.lines("--once", user=BOB)[0])) == [200]
    assert len(by_pid(service.lines("--once")[0])) == 2


def test_a_setuid_program_is_not_its_caller_s(service, root):
    status = root.add_client(300, "Xorg", uid=BOB).path / "status"
    status.write_text(status.read_text().replace(f"Uid:\t{BOB}\t{BOB}", f"Uid:\t{BOB}\t0"))
    service.start("--sysroot", root.path)
    whole = by_pid(service.lines("--once")[0])
    assert (whole[300]["uid"], whole[300]["is_setuid"], whole[200]["is_setuid"]) == \
        (BOB, True, False)
    assert set(by_pid(service.lines("--once", user=BOB)[0])) == {100, 200}


def test_no_side_door_shows_a_hidden_process(service, tmp_path):
    """Bob has a setuid job, and a PID that was another's a minute ago. Alice plays a game."""
    frame = shared_node.empty_node(100)
    bobs = {"user": str(BOB), "uid": BOB}
    shared_node.add_process(frame, 300, 0, 1, 5, **bobs, ppid=30,
                            start_time=small_frame(90)["timestamp"])
    shared_node.add_process(frame, 301, 0, 1, 5, **bobs, is_setuid=True, kernel="SECRET",
                            state="no_progress")
    shared_node.add_process(frame, 400, 0, 1, 5, name="SECRET game", ppid=40)
    frame["queues"] = [{"pid": 400, "gpu": 0, "id": 0, "type": "user_gfx"},
                       {"pid": 301, "gpu": 0, "id": 0, "type": "aql", "kernel": "SECRET"}]
    frame["ancestors"] = [{"pid": 1, "ppid": 0, "uid": 0}, {"pid": 30, "ppid": 1, "uid": 0},
                          {"pid": 40, "ppid": 1, "uid": ALICE, "name": "SECRET launcher"}]
    old, new = ({"timestamp": small_frame(second)["timestamp"], "count": 1, "gpu": 0}
                for second in (40, 95))
    frame["events"] = [
        {**old, "kind": "svm_fault", "pid": 300, "name": "SECRET"},
        {**old, "kind": "eviction", "pid": 7, "cause_pid": 300, "cause_name": "SECRET"},
        {**new, "kind": "svm_fault", "pid": 301, "user": str(BOB), "address": "0xSECRET"},
        {**new, "kind": "gpu_wake", "pid": 300}]
    service.start("--replay", recordings.write(tmp_path / "r", [frame]))
    wait_for(lambda: service.ask(b"watch")[0].count(b"svm_fault") == 2)
    for request in (b"watch", b"frame"):
        (line,) = service.ask(request, user=BOB)
        assert b"SECRET" not in line
        seen = json.loads(line)
        assert [row["pid"] for row in seen["processes"] if "pid" in row] == [300, 301]
        assert [row["pid"] for row in seen["ancestors"]] == [1, 30]
        assert [row["kind"] for row in seen["events"]] == ["gpu_wake"]


def test_the_history_has_the_frame_that_a_watcher_was_just_given(service, tmp_path):
    """The history is committed every 5 s, so the last of these frames waits for that."""
    service.start("--replay", recordings.write(tmp_path / "r", map(small_frame, range(4))))
    last = small_frame(3)["timestamp"]
    wait_for(lambda: json.loads(service.ask(b"watch")[0]).get("timestamp") == last)
    assert json.loads(service.ask(b"frame at=2000000000")[0]).get("timestamp") == last


def test_the_unit_opens_no_port():
    """The metrics would tell each local user what the socket keeps from them."""
    unit = (pathlib.Path(__file__).parents[2] / "packaging/amdbpftop.service").read_text()
    assert "ExecStart=amdbpftop serve" in unit
    assert not re.search(r"^[^#\n]*--(listen|gui)", unit, re.MULTILINE)


def test_a_user_is_told_that_only_root_releases_the_driver(service, root):
    service.start("--sysroot", root.path)
    program = shutil.copy(service.program, service.folder)  # The checkout may be closed to Bob.
    with contextlib.closing(Tmux()) as tmux:
        tmux.start(["setpriv", f"--reuid={BOB}", f"--regid={BOB}", "--clear-groups", program,
                    "--socket", service.socket], (120, 40))
        tmux.expect("game")
        tmux.press("D")
        tmux.expect("Only root can make the service let go")


def test_a_client_trusts_no_other_user_s_socket(service):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(service.socket))
        os.seteuid(BOB)  # A client learns who called listen().
        try:
            listener.listen()
        finally:
            os.seteuid(0)
        done = subprocess.run([service.program, "--once", "--socket", service.socket],
                              capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "run by another user" in done.stderr and not done.stdout


def test_it_rests_with_no_client_and_gives_one_an_interval_that_is_no_multiple(service, root):
    service.start("--sysroot", root.path)
    (first,), (second,) = wait_for(
        lambda: service.sql("SELECT time FROM snapshots WHERE (SELECT count(*) FROM snapshots) > 1"
                            " ORDER BY id LIMIT 2"))
    assert second - first > 1.3
    snapshots = service.lines("-n", "3", "--interval", "2.8")
    assert max(snapshot["interval_seconds"] for snapshot in snapshots[1:]) > 2.6


def test_a_client_finds_the_service_by_itself_and_has_its_own_interval(service, root):
    service.start("--sysroot", root.path, "--interval", "3600")

    def host(*options):
        done = subprocess.run([service.program, "--json", "-n", "3", *options], timeout=60,
                              env={**os.environ, "AMDBPFTOP_SOCKET": str(service.socket)},
                              capture_output=True, check=True)
        return json.loads(done.stdout.splitlines()[-1])

    assert host("--interval", "0.1")["hostname"] == "testhost"
    with service.connect() as hasty:
        hasty.sendall(b"watch interval=0.05\n")
        assert host("--interval", "0.5")["interval_seconds"] > 0.3
    other = Machine(root.path.parent / "other")
    other.write({"proc/sys/kernel/hostname": "other"})
    assert host("--sysroot", other.path, "--interval", "0.05")["hostname"] == "other"
    assert "does not go with --socket" in service.run("--no-bpf", status=2).stderr
    assert "no GPU like" in service.run("--gpu", "5", status=1).stderr


def test_a_stream_outlasts_a_restart_and_misses_no_exit(service, root):
    job = root.add_client(300, "brief")
    service.start("--sysroot", root.path, "--interval", "0.05")
    with subprocess.Popen([service.program, "--socket", service.socket, "--json", "-s", "500"],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as client:
        try:
            snapshots = map(json.loads, client.stdout)
            next(snapshot for snapshot in snapshots if 300 in by_pid(snapshot))
            job.exit()
            last = next(snapshot for snapshot in snapshots
                        if by_pid(snapshot).get(300, {"exited": True})["exited"])
            assert by_pid(last)[300]["exited"]
            service.stop(signal.SIGKILL)
            root.add_client(301, "later")
            service.start("--sysroot", root.path)
            next(snapshot for snapshot in snapshots if 301 in by_pid(snapshot))
        finally:
            client.terminate()
        assert b"waiting for the service: it has stopped" in client.communicate(timeout=60)[1]
    assert client.returncode == 0


def test_the_live_view_shows_no_stale_figures_while_the_service_is_away(service, root):
    service.start("--sysroot", root.path)
    with contextlib.closing(Tmux()) as tmux:
        tmux.start([service.program, "--socket", service.socket], (120, 40))
        tmux.expect("train", "game")
        service.stop()
        tmux.expect("Waiting for the service", without="train|No process is using")
        service.start("--sysroot", root.path)
        tmux.expect("train", without="Waiting for the service")


def test_bad_and_slow_clients_delay_nobody(service, root):
    for pid in range(1000, 1200):
        root.add_client(pid, uid=BOB, command=[1000 * "x"])
    service.start("--sysroot", root.path, "--interval", "0.25")
    for request, problem in ((b"kill 1", "no such request"), (b"frame path=/etc", "unknown key"),
                             (b"watch interval=nan", "bad value"), (b"watch\0", "not text"),
                             (3000 * b"x", "too long"), (b"report by=x", "cannot read")):
        assert problem in json.loads(service.ask(request, user=CAROL)[0])["error"]
    with contextlib.ExitStack() as stack:
        # None of these ever reads, and each answer is more than a socket holds.
        for number in range(16):
            connection = stack.enter_context(service.connect(BOB))
            connection.sendall([b"watch interval=0\n", b"wat", 99 * b"frame\n", b""][number % 4])
        assert "too many connections" in service.run("--once", user=BOB, status=1).stderr
        snapshots = service.lines("-n", "6", "--interval", "0.25", user=ALICE)
        assert len({snapshot["timestamp"] for snapshot in snapshots}) == 6
        assert min(snapshot["interval_seconds"] for snapshot in snapshots[1:]) > 0.1
        assert len(service.lines("--since", "1h", "-n", "3", user=ALICE)) == 3
        assert service.stop() == 0
    assert not service.socket.exists()


def test_one_user_cannot_pile_up_exits_in_many_connections(service, root):
    jobs = [root.add_client(pid, uid=ALICE) for pid in range(1000, 1400)]
    service.start("--sysroot", root.path)
    wait_for(lambda: len(by_pid(service.lines("--once")[0])) == 402)
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(service.connect(BOB)) for _ in range(16)]
        answers = [stack.enter_context(connection.makefile("rb")) for connection in connections]
        for connection in connections:
            connection.sendall(b"watch interval=86400\n")
        assert all(lines.readline() for lines in answers for _ in range(3))
        for job in jobs:
            job.exit()
        assert answers[-1].readline() == b""
        connections[0].sendall(b"index\n")
        assert b"asks nothing else" in answers[0].readline()
