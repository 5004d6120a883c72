# SPDX-License-Identifier: MIT
"""Sensors, registers and dumps, through the real driver."""
import json
import re
import signal
import statistics

import pytest

from serving import request, wait_for
from tunnel import tunnel

PORT = 9471
MONITOR = ["amdbpftop", "--json"]
# The probes take seconds to attach, which a test of one option need not wait for.
WITHOUT_PROBES = [*MONITOR, "--no-bpf"]
UNPRIVILEGED = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *MONITOR]
START_SECONDS = 180
TRACING = "/sys/kernel/tracing"


def once(guest, *command):
    return json.loads(guest.run([*command, "--once"], timeout=START_SECONDS).stdout)


def until(monitor, wanted):
    for _ in range(300):
        if wanted(snapshot := monitor.read_json(timeout=START_SECONDS)):
            return snapshot
    raise AssertionError(f"the last snapshot was {snapshot}")


def pick(row, expected):
    return {key: row[key] for key in expected}


@pytest.fixture
def register_reads(guest):
    """How many registers the driver has read for user space, by the kernel's count."""
    guest.run(f"echo p:registers {guest.facts.register_reader} >>{TRACING}/kprobe_events && "
              f"echo 1 >{TRACING}/events/kprobes/registers/enable")
    yield lambda: int(re.search(r"registers +(\d+)",
                                guest.run(["cat", f"{TRACING}/kprobe_profile"]).stdout)[1])
    guest.run(f"echo 0 >{TRACING}/events/kprobes/registers/enable && "
              f"echo -:registers >>{TRACING}/kprobe_events")


def samples_in(guest, seconds):
    """The samples, of two reads each, in at least that long, and the most time that they took."""
    count = f"grep -w registers {TRACING}/kprobe_profile"
    began, before, after, ended = (line.split() for line in guest.run(
        f"cat /proc/uptime; {count}; sleep {seconds}; {count}; cat /proc/uptime"
    ).stdout.splitlines())
    return (int(after[1]) - int(before[1])) / 2, float(ended[0]) - float(began[0])


def keep_busy(guest, *arguments):
    load = guest.spawn(["drm_load", "--busy-us", 200_000, "--depth", 2, "--seconds", 600, "--wait",
                        *arguments])
    load.read_json()
    load.write("\n")
    return load


def stop(*processes):
    for process in processes:
        process.signal(signal.SIGTERM)
        process.wait()


def open_nodes(guest, monitor):
    listing = guest.run(["ls", "-l", f"/proc/{monitor.pid}/fd"], check=False).stdout
    return set(re.findall(r"/dev/(?:dri/\w+|kfd)", listing))


@pytest.mark.every_kernel
@pytest.mark.not_on("mi300x", "navi31", reason="each has a test of its own firmware's tables")
def test_sensors_are_those_of_the_smu(guest):
    guest.gpus[1].set_sensors(
        busy_percent=57, memory_busy_percent=11, edge_celsius=61, hotspot_celsius=77,
        memory_celsius=68, vr_gfx_celsius=52, power_watts=143, fan_rpm=1500, gfx_millivolts=950,
        gfx_mhz=1546, memory_mhz=800, throttle_status=1 << 13)
    monitor = guest.spawn([*UNPRIVILEGED, "--interval=0.2"])
    events = []

    def has_sensors(snapshot):
        events.extend(event for event in snapshot["events"] if event["kind"] == "throttle")
        return not any("answered" in warning for warning in snapshot["warnings"])

    other, gpu = until(monitor, has_sensors)["gpus"]
    expected = {"pci": guest.gpus[1].pci, "busy_percent": 57, "memory_busy_percent": 11,
                "temperature_celsius": 61, "power_watts": 143, "power_cap_watts": 250,
                "sclk_hertz": 1546e6, "mclk_hertz": 800e6, "throttle_reasons": "PPT0",
                "power_profile": "BOOTUP_DEFAULT", "gfx_target": "gfx906", "asleep": False,
                "is_virtual_function": False}
    assert pick(gpu, expected) == expected
    expected = {"junction_celsius": 77, "junction_critical_celsius": 110, "memory_celsius": 68,
                "vddgfx_volts": 0.95}
    assert pick(gpu["sensors"], expected) == expected
    assert gpu["fan_rpm"] == pytest.approx(1500, rel=0.01)
    assert gpu["metrics"]["temperature_vrgfx_celsius"] == 52
    assert [level["hertz"] for level in gpu["clocks"][0]["levels"] if level["active"]] == [1546e6]
    assert other["throttled"] is False and other["power_watts"] != 143

    guest.gpus[0].set_sensors(busy_percent=38, memory_busy_percent=12, edge_celsius=62,
                              power_watts=99, gfx_mhz=1546, memory_mhz=800, fan_pwm=102,
                              fan_rpm=1500, throttle_status=1 << 2, hotspot_celsius=109)
    expected = {"busy_percent": 38, "memory_busy_percent": 12, "temperature_celsius": 62,
                "power_watts": 99, "sclk_hertz": 1546e6, "mclk_hertz": 800e6, "fan_percent": 40,
                "throttle_reasons": "TEMP_HOTSPOT"}
    energy = [gpu["energy_joules_total"]]
    watts = []

    def has_followed(snapshot):
        energy.append(snapshot["gpus"][1]["energy_joules_total"])
        watts.append((energy[-1] - energy[-2]) / snapshot["interval_seconds"])
        return (has_sensors(snapshot) and pick(snapshot["gpus"][0], expected) == expected
                and snapshot["gpus"][0]["clocks"][0]["current_hertz"] == 1546e6 and len(watts) > 8)

    until(monitor, has_followed)
    assert [(event["gpu"], event["reason"]) for event in events] == [(1, "PPT0"),
                                                                     (0, "TEMP_HOTSPOT")]
    assert statistics.median(watts) == pytest.approx(143, rel=0.2)


@pytest.mark.every_kernel
@pytest.mark.not_on("mi300x", "navi31", reason="the figures are a Radeon VII's")
def test_dumps(guest):
    guest.gpus[0].set_sensors(edge_celsius=58)
    gpu, = once(guest, *MONITOR, "-d", "-gm", "--pp-table", "--drm-info", "--single")["gpus"]
    specs = gpu["specs"]
    assert (specs["chip"]["compute_units"], specs["chip"]["raster_units"]) == (64, 64)
    assert (specs["vram"]["type"], specs["vram"]["bus_bits"]) == ("HBM", 4096)
    assert specs["peak"]["memory_bytes_per_second"] == 1024e9  # as on a Radeon VII's box
    assert specs["caches"]["l1_per_compute_unit_bytes"] == 16384
    assert specs["vbios"]["part_number"] == gpu["vbios_version"]
    assert {"GFX", "COMPUTE", "DMA"} <= {engine["type"] for engine in specs["engines"]}
    assert "GFX_MEC" in {firmware["name"] for firmware in specs["firmware"]}
    assert "HEVC" in {codec["codec"] for codec in specs["video_codecs"] if codec["decode_width"]}
    assert gpu["gpu_metrics"]["temperature_edge"] == 58
    assert gpu["pp_table"]["sysfs"]["layout"] == "vega20"
    assert gpu["pp_table"]["vbios"] == gpu["pp_table"]["sysfs"]
    connector, = gpu["drm"]["connectors"]
    modes = guest.run(f"cat {guest.gpus[0].sysfs}/drm/card*/card*-Virtual-*/modes").stdout.split()
    assert modes and [mode["name"] for mode in connector["modes"]] == modes
    assert "DPMS" in {item["name"] for item in connector["properties"]}
    plane, = gpu["drm"]["planes"]
    assert "XR24" in plane["formats"]
    assert {item["name"]: item["meaning"] for item in plane["properties"]}["type"] == "Primary"


def test_a_user_who_may_not_open_the_nodes_is_told_so(guest):
    nodes = [guest.gpus[0].render_node]
    for gpu in guest.gpus:
        gpu.set_sensors(busy_percent=100)
    guest.run(["chmod", "600", *nodes])
    try:
        snapshot = until(guest.spawn([*UNPRIVILEGED, "--interval=0.1"]),
                         lambda s: s["gpus"][1]["grbm"] and s["gpus"][0]["power_watts"]
                         and any("render group" in warning for warning in s["warnings"]))
        dump = guest.run([*UNPRIVILEGED, "-d"])
    finally:
        guest.run(["chmod", "666", *nodes])
    assert snapshot["gpus"][0]["grbm"] is None
    assert "Permission denied" in dump.stderr
    assert json.loads(dump.stdout)["gpus"][0]["specs"]["chip"]["compute_units"] == \
        guest.facts.compute_units


@pytest.mark.needs_gfx
def test_busy_agrees_with_radeontop(guest):
    """Each samples at its own moments, so one second alone may differ by more than the limit."""
    seconds = 10
    load = guest.spawn(["drm_load", "--busy-us", 65_000, "--idle-us", 35_000, "--seconds", 600,
                        "--wait"])
    load.read_json()
    load.write("\n")
    theirs = guest.spawn(["radeontop", "-p", guest.gpus[0].render_node, "-d", "-"])
    ours = guest.spawn([*WITHOUT_PROBES, "--grbm", "-n", seconds + 1])
    rows = [ours.read_json()["gpus"] for _ in range(seconds + 1)][1:]
    lines = [theirs.readline() for _ in range(seconds + 2)][2:]
    radeontop = statistics.mean(float(re.search(r"gpu ([\d.]+)%", line)[1]) for line in lines)
    sampled = statistics.mean(gpu["grbm"]["graphics_pipe"] for gpu, _ in rows)
    firmware = statistics.mean(gpu["busy_percent"] for gpu, _ in rows)
    print(f"radeontop {radeontop:.1f}, GRBM {sampled:.1f}, busy_percent {firmware:.1f}")
    assert 30 < radeontop < 90
    assert sampled == pytest.approx(radeontop, abs=5)
    assert firmware == pytest.approx(radeontop, abs=5)
    assert all(gpu["grbm2"]["command_processor_graphics"] > 0 for gpu, _ in rows)
    assert {idle["grbm"]["graphics_pipe"] for _, idle in rows if idle["grbm"]} == {0}


def test_registers_are_read_only_while_gfx_works(guest, register_reads):
    monitor = guest.spawn([*MONITOR, "--interval=0.3"])
    idle = until(monitor, lambda s: s["gpus"][0]["vram_pinned_bytes"])["gpus"][0]
    assert idle["vram_used_bytes"] / 2 < idle["vram_pinned_bytes"] <= idle["vram_used_bytes"]
    assert (idle["busy_percent"], idle["grbm"], register_reads()) == (0, None, 0)

    copies = keep_busy(guest, "--engine", "dma")
    for _ in range(4):
        snapshot = until(monitor, lambda s: any((row["dma_percent"] or 0) > 20
                                                for row in s["processes"]))
    assert (snapshot["gpus"][0]["grbm"], register_reads()) == (None, 0)
    stop(copies)

    load = keep_busy(guest)
    _, idle = until(monitor, lambda s: (s["gpus"][0]["grbm"] or {}).get("graphics_pipe", 0) > 50
                    )["gpus"]
    assert idle["grbm"] is None

    def is_at_most(rate):
        samples, seconds = samples_in(guest, 2)
        return 0 < samples <= rate * seconds + 1

    wait_for(lambda: is_at_most(5), what="five samples a second")
    wait_for(lambda: is_at_most(2.5), timeout=180, what="half as many under a steady load")

    stop(load)
    until(monitor, lambda s: not s["gpus"][0]["grbm"])
    wait_for(lambda: not samples_in(guest, 1.5)[0], what="the end of the samples")


def test_a_server_reads_no_register_and_amdgpu_tops_json_does(guest, register_reads):
    keep_busy(guest)
    server = guest.spawn(["amdbpftop", "--listen", f"127.0.0.1:{PORT}", "--interval=0.3"])
    wait_for(lambda: "http://" in server.stderr, START_SECONDS)
    with tunnel(guest, PORT) as port:
        def busy_seconds():
            found = re.search(rf"^amdbpftop_process_{guest.facts.time_key}.* ([\d.]+)$",
                              request(port, "/metrics").body, re.MULTILINE)
            return float(found[1]) if found else 0

        enough = wait_for(busy_seconds, START_SECONDS) + 1
        wait_for(lambda: busy_seconds() > enough)
    assert register_reads() == 0
    stop(server)

    busy, idle = once(guest, *WITHOUT_PROBES, "--format=amdgpu_top")["devices"]
    assert busy["GRBM"]["Graphics Pipe"]["value"] > 50 and idle["GRBM"] is None


def test_the_live_view_reads_registers_only_for_its_panels(guest, register_reads):
    keep_busy(guest)
    config = guest.run(["mktemp", "-d"]).stdout.strip()
    view = guest.spawn(["amdbpftop"], terminal=(40, 132),
                       env={"TERM": "xterm", "LANG": "C.UTF-8", "XDG_CONFIG_HOME": config})
    screen = b""
    while b"Graphics Pipe" not in screen:
        assert (more := view.read_bytes(timeout=START_SECONDS)), screen
        screen += more
    assert register_reads() > 0
    view.write("bB")
    wait_for(lambda: not samples_in(guest, 1.5)[0], what="the end of the samples")
    view.write("b")
    wait_for(lambda: samples_in(guest, 0.5)[0], what="a sample")


def test_grbm_in_full_samples_every_gpu(guest, register_reads):
    keep_busy(guest)
    monitor = guest.spawn([*WITHOUT_PROBES, "--grbm", "--interval=0.5"])
    _, idle = until(monitor, lambda s: all(gpu["grbm"] for gpu in s["gpus"])
                    and s["gpus"][0]["grbm"]["graphics_pipe"] > 50)["gpus"]
    assert idle["grbm"]["graphics_pipe"] == 0

    def is_above_the_default():
        samples, seconds = samples_in(guest, 1)
        assert samples / 2 <= 80 * seconds + 2
        return samples / 2 > 5 * seconds + 2

    wait_for(is_above_the_default, what="the full rate")


def test_a_virtual_function_is_sampled_only_on_request(guest, register_reads):
    """A file mounted over the simulated GPU's device ID makes it a VF of an MI25."""
    keep_busy(guest)
    as_virtual = ["unshare", "--mount", "sh", "-ec", f"""
        echo 0x686c >/tmp/device
        mount --bind /tmp/device {guest.gpus[0].sysfs}/device
        exec "$@"
        """, "sh", *MONITOR]
    gpu = once(guest, *as_virtual)["gpus"][0]
    dies = 8 if guest.chip == "mi300x" else 1  # The job runs on one.
    assert gpu["is_virtual_function"] and gpu["busy_percent"] > 50 / dies
    assert (gpu["grbm"], register_reads()) == (None, 0)
    assert once(guest, *as_virtual, "--grbm", "--no-bpf")["gpus"][0]["grbm"]


def test_one_snapshot_has_the_registers_of_a_busy_gpu(guest):
    guest.gpus[0].set_sensors(busy_percent=100)
    busy, idle = once(guest, *UNPRIVILEGED)["gpus"]
    assert "graphics_pipe" in busy["grbm"] and idle["grbm"] is None


def test_no_pc_opens_no_node(guest):
    guest.gpus[0].set_sensors(busy_percent=100)
    monitor = guest.spawn([*WITHOUT_PROBES, "--no-pc", "--interval=0.1"])
    for _ in range(3):
        gpu = until(monitor, lambda s: s["gpus"][0]["busy_percent"] == 100)["gpus"][0]
    assert (gpu["grbm"], gpu["grbm2"]) == (None, None)
    assert not open_nodes(guest, monitor)


@pytest.mark.not_on("mi300x", "navi31", reason="the driver has no pcie_bw")
def test_pcie_traffic_takes_a_second_and_costs_nothing_else(guest):
    monitor = guest.spawn([*WITHOUT_PROBES, "--pcie-traffic", "--interval=0.1"])
    until(monitor, lambda s: "pcie_sent_bytes_per_second" in s["gpus"][0]["sensors"])
    for celsius in (71, 72):
        guest.gpus[0].set_sensors(edge_celsius=celsius)
        until(monitor, lambda s: s["gpus"][0]["temperature_celsius"] == celsius)


def test_the_node_of_a_gpu_that_may_sleep_is_let_go(guest):
    """The simulated GPU cannot sleep, so files mounted over its own say that it may."""
    gpu, other = guest.gpus
    monitor = guest.spawn(["unshare", "--mount", "sh", "-ec", f"""
        mkdir -p /tmp/power
        echo auto >/tmp/power/control
        echo 600000 >/tmp/power/autosuspend_delay_ms
        echo suspended >/tmp/power/runtime_status
        mount --bind /tmp/power {gpu.sysfs}/power
        echo -2 >/tmp/runpm  # in spite of its virtual display
        mount --bind /tmp/runpm /sys/module/amdgpu/parameters/runpm
        exec {' '.join(UNPRIVILEGED)} --interval=0.1"""])
    assert monitor.read_json(timeout=START_SECONDS)["gpus"][0]["asleep"]
    until(monitor, lambda s: s["gpus"][1]["vram_pinned_bytes"])
    assert open_nodes(guest, monitor) == {other.render_node}
    guest.run("echo active >/tmp/power/runtime_status")
    until(monitor, lambda s: s["gpus"][0]["vram_pinned_bytes"])
    until(monitor, lambda s: s["gpus"][0]["sensors_age_seconds"] > 0.5)
    assert open_nodes(guest, monitor) == {other.render_node}


@pytest.mark.without_smu
def test_without_sensors_the_registers_say_how_busy_it_is(guest):
    guest.spawn(["drm_load", "--busy-us", 500_000, "--depth", 2, "--seconds", 600])
    monitor = guest.spawn([*MONITOR, "--interval=0.3"])
    gpu, idle = until(monitor, lambda s: (s["gpus"][0]["busy_percent"] or 0) > 90
                      and s["gpus"][0]["grbm"])["gpus"]
    assert gpu["busy_percent"] == gpu["grbm"]["graphics_pipe"]
    # No process is at work on the other, and root sees them all.
    assert (idle["busy_percent"], idle["grbm"]) == (0, None)
    for key in ("temperature_celsius", "power_watts", "fan_rpm", "sensors", "metrics"):
        assert gpu[key] is None
    assert gpu["vram_total_bytes"] == 1 << 30


@pytest.mark.disruptive
def test_a_reset_leaves_the_gpu_its_index_and_its_sensors(guest):
    monitor = guest.spawn([*MONITOR, "--interval=0.5"])
    monitor.read_json(timeout=START_SECONDS)
    guest.run(["cat", f"/sys/kernel/debug/dri/{guest.gpus[0].card_node[len('/dev/dri/card'):]}"
               "/amdgpu_gpu_recover"])
    assert "GPU reset" in guest.dmesg()
    guest.gpus[0].set_sensors(edge_celsius=83, hotspot_celsius=83, busy_percent=100)
    snapshot = until(monitor, lambda s: s["gpus"][0]["temperature_celsius"] == 83
                     and s["gpus"][0]["grbm"])
    assert [gpu["index"] for gpu in snapshot["gpus"]] == [0, 1]


@pytest.mark.every_kernel
@pytest.mark.disruptive
def test_no_register_is_read_during_a_reset(guest):
    if guest.name != "6.1":
        pytest.skip("this driver holds the read back by itself")
    monitor = guest.spawn([*WITHOUT_PROBES, "--grbm", "--interval=0.5"])
    until(monitor, lambda s: s["gpus"][0]["grbm"])
    tracer = guest.spawn(["strace", "-f", "-qq", "-y", "-o", "/tmp/calls", "-e",
                          "trace=pread64,ioctl", "-p", monitor.pid])
    guest.run("until grep -q ioctl.*renderD /tmp/calls; do sleep 0.1; done")
    guest.run(["cat", f"/sys/kernel/debug/dri/{guest.gpus[0].card_node[len('/dev/dri/card'):]}"
               "/amdgpu_gpu_recover"])
    tracer.signal(signal.SIGINT)
    tracer.wait()
    calls = guest.run(["cat", "/tmp/calls"]).stdout.splitlines()
    refused = [number for number, call in enumerate(calls)
               if f"{guest.gpus[0].pci}/power_dpm_force" in call and "EPERM" in call]
    assert len(refused) > 1
    assert not [call for call in calls[refused[0]:refused[-1]] if guest.gpus[0].render_node in call]


@pytest.mark.disruptive
@pytest.mark.not_on("mi300x", reason="the driver oopses when it binds the simulated chip again")
def test_a_gpu_that_is_unbound_goes_and_comes_back_with_its_index(guest):
    if guest.name == "6.1":
        pytest.skip("6.1's driver fails to bind the simulated GPU again")
    stays, gone = guest.gpus
    monitor = guest.spawn([*MONITOR, "--interval=0.5"])
    for _ in range(2):
        monitor.read_json(timeout=START_SECONDS)
    guest.run(f"echo {gone.pci} >/sys/bus/pci/drivers/amdgpu/unbind")
    until(monitor, lambda s: [gpu["pci"] for gpu in s["gpus"]] == [stays.pci])
    guest.run(f"echo {gone.pci} >/sys/bus/pci/drivers/amdgpu/bind")
    guest.run("chmod 666 /dev/dri/renderD*")  # as udev would
    snapshot = until(monitor, lambda s: len(s["gpus"]) == 2 and s["gpus"][1]["kfd_node"]
                     and s["gpus"][1]["power_watts"] and s["gpus"][1]["vram_pinned_bytes"])
    assert [gpu["index"] for gpu in snapshot["gpus"]] == [0, 1]
    node = guest.run(f"ls /sys/bus/pci/devices/{gone.pci}/drm | grep render").stdout.strip()
    guest.run(["drm_load", "--jobs", 37, "--gpu", int(node.removeprefix("renderD")) - 128])
    until(monitor, lambda s: (1, 37, True) in [
        (row["gpu"], row["submissions_total"], row["exited"]) for row in s["processes"]])
    # The ROCm runtime does not start again until the whole driver has been reloaded.
    monitor.signal(signal.SIGTERM)
    assert monitor.wait() == 0
    guest.unload_driver()
