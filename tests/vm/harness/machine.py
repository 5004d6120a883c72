# SPDX-License-Identifier: MIT
"""The host processes that make up a guest: QEMU, and a simulator for each GPU."""

import contextlib
import socket
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import driver
from .image import get_image, make_initramfs
from .paths import PYTEST_TMP, VM_BUILD, tool
from .spec import GPU_COUNT, GuestSpec

RAM = "3G"
# The runtime gives each queue on a whole MI300X 177 MiB to save its waves in.
CHIP_RAM = {"mi300x": "6G"}
CPUS = 2
FIRST_GPU_SLOT = 4


def gpu_pci_address(index: int) -> str:
    return f"0000:00:{FIRST_GPU_SLOT + index:02x}.0"


def _tsc_khz() -> int:
    """The guest's TSC is the host's, and calibrating it under emulation is unreliable."""
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("bogomips"):
            return int(float(line.partition(":")[2]) * 500)
    raise OSError("/proc/cpuinfo does not give the TSC's frequency")


def _kernel_arguments(spec: GuestSpec) -> str:
    return " ".join([
        "console=ttyS0 loglevel=5",  # warnings and worse
        "panic=-1 oops=panic reboot=t",  # with -no-reboot, these end QEMU
        f"tsc=reliable tsc_early_khz={_tsc_khz()} no_timer_check",
        "nowatchdog rcupdate.rcu_cpu_stall_timeout=120",  # a busy host is not a lockup
        "mitigations=off cryptomgr.notests init_on_alloc=0 audit=0",  # for speed
        "rcupdate.rcu_expedited=1",  # removing a kprobe takes several grace periods
        "printk.devkmsg=on log_buf_len=1M",
        *driver.kernel_arguments(spec),
    ])


def _qemu_command(spec: GuestSpec, image: Path, directory: Path, agent_fd: int, qtest_fd: int,
                  proxy_fds: Sequence[int]) -> list[str]:
    ram = CHIP_RAM.get(spec.chip, RAM)
    console = str(directory / "console.log").replace(",", ",,")
    command = [
        tool("qemu-system-x86_64"), "-nodefaults", "-no-user-config", "-no-reboot",
        "-display", "none",
        "-machine", "microvm,pcie=on,rtc=on,memory-backend=ram",
        # One thread, since the proxy device deadlocks when two vCPUs enter it at once.
        "-accel", "tcg,thread=single", "-smp", str(CPUS),
        # With ERMS the guest copies and clears by `rep movsb`, which is emulated byte by byte.
        "-cpu", "max,la57=off,erms=off,fsrm=off",
        "-m", ram, "-object", f"memory-backend-memfd,id=ram,size={ram},share=on",
        "-kernel", str(image / "vmlinux"), "-initrd", str(directory / "initramfs"),
        "-append", _kernel_arguments(spec),
        "-chardev", f"file,id=console,path={console}", "-serial", "chardev:console",
        "-chardev", f"socket,id=agent,fd={agent_fd}",
        "-device", "virtio-serial-pci,max_ports=2", "-device", "virtserialport,chardev=agent",
        "-chardev", f"socket,id=msi,fd={qtest_fd}",
        "-object", "qtest,id=qtest,chardev=msi,log=/dev/null",
    ]
    for tag in ("cached", "fresh"):
        command += [
            "-fsdev", f"local,id={tag},path=/,security_model=none,readonly=on,multidevs=remap",
            "-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag}"]
    for index, fd in enumerate(proxy_fds):
        command += [
            "-device", f"x-pci-proxy-dev,id=gpu{index},fd={fd},addr={FIRST_GPU_SLOT + index:x}"]
    return command


@contextlib.contextmanager
def _running(command: Sequence[str], sockets: Sequence[socket.socket]) -> Iterator[None]:
    process = subprocess.Popen([tool("setpriv"), "--pdeathsig", "KILL", *command],
                               stdin=subprocess.DEVNULL, pass_fds=[s.fileno() for s in sockets])
    try:
        yield
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def machine(spec: GuestSpec, directory: Path, hostname: str) -> Iterator[socket.socket]:
    """Runs a guest for the length of the context, and yields the socket of its agent."""
    image = get_image(spec)
    PYTEST_TMP.mkdir(mode=0o700, exist_ok=True)
    (directory / "initramfs").write_bytes(make_initramfs(spec, image, hostname))
    agent, qemu_agent = socket.socketpair()
    qtest, qemu_qtest = socket.socketpair()
    qemu_proxies = []
    with contextlib.ExitStack() as processes:
        for index in range(GPU_COUNT):
            proxy, qemu_proxy = socket.socketpair()
            qemu_proxies.append(qemu_proxy)
            with proxy, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as control:
                control.bind(str(directory / f"gpu{index}"))
                sockets = (proxy, qtest, control)
                arguments = [VM_BUILD / "gpusim", spec.chip, index, *(s.fileno() for s in sockets)]
                processes.enter_context(_running([str(word) for word in arguments], sockets))
        command = _qemu_command(spec, image, directory, qemu_agent.fileno(), qemu_qtest.fileno(),
                                [proxy.fileno() for proxy in qemu_proxies])
        qemu_sockets = [qemu_agent, qemu_qtest, *qemu_proxies]
        processes.enter_context(_running(command, qemu_sockets))
        for inherited in (qtest, *qemu_sockets):
            inherited.close()
        yield agent
