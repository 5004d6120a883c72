# SPDX-License-Identifier: MIT
"""The guest as tests use it."""

import json
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass

from . import protocol
from .chips import FACTS
from .console import find_complaint
from .errors import CommandFailed, GuestTimeout
from .gpu import Gpu
from .instance import Instance
from .paths import CHECKOUT, PRODUCT, VM_BUILD, locked
from .process import DEFAULT_TIMEOUT, Command, Process, TerminalSize
from .spec import GPU_COUNT


@dataclass(frozen=True)
class Result:
    stdout: str
    stderr: str
    returncode: int


class Guest:
    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.name = instance.spec.name
        self.chip = instance.spec.chip
        self.facts = FACTS[self.chip]
        self.has_btf = instance.spec.has_btf
        self.has_smu = instance.spec.has_smu
        self.gpus = [Gpu(instance, index) for index in range(GPU_COUNT)]
        self._processes: list[Process] = []
        self._console_checked = len(instance.read_log("console.log"))

    def boot(self, hostname: str = "guest") -> None:
        """Starts the guest, afresh if it is running."""
        self._release_processes()
        self._console_checked = 0
        self.instance.boot(hostname)

    def stop(self) -> None:
        self._release_processes()
        self.instance.stop()

    def _install_programs(self) -> None:
        """Copies what was rebuilt into the guest's memory, from where it starts fastest."""
        record = self.instance.directory / "installed.json"
        # A chip's own build of a file takes the place of the common one.
        paths = {path.name: path for path in (
            PRODUCT, *(VM_BUILD / "bin").glob("*"), *(VM_BUILD / self.chip).glob("*"))}
        built = {str(path): path.stat().st_mtime_ns for path in paths.values() if path.exists()}
        if not self.instance.directory.exists():
            raise self.instance.death()
        with locked(record):
            installed = json.loads(record.read_text()) if record.exists() else {}
            changed = [path for path in built if built[path] != installed.get(path)]
            if changed:
                sources = [f"/run/host{os.path.realpath(path)}" for path in changed]
                copy = Process(self.instance, ["install", "-t", "/run/bin", *sources])
                self._finish(copy, DEFAULT_TIMEOUT, check=True)
                record.write_text(json.dumps(built))

    def spawn(self, command: Command, *, terminal: TerminalSize | None = None,
              env: Mapping[str, str] | None = None,
              cwd: os.PathLike[str] | str = CHECKOUT) -> Process:
        """Starts a list of arguments directly, or a string through `sh -c`."""
        self._install_programs()
        process = Process(self.instance, command, terminal=terminal, env=env, cwd=cwd)
        self._processes.append(process)
        return process

    @staticmethod
    def _finish(process: Process, timeout: float, check: bool) -> Result:
        try:
            process.close_stdin()
            status = process.wait(timeout)
        finally:
            process.release()
        if check and status:
            raise CommandFailed(f"`{process.command}` ended with status {status}\n"
                                f"stdout: {process.stdout[-2000:]!r}\nstderr: {process.stderr!r}")
        return Result(process.stdout, process.stderr, status)

    def run(self, command: Command, timeout: float = DEFAULT_TIMEOUT, check: bool = True, *,
            env: Mapping[str, str] | None = None) -> Result:
        """Runs a command to its end, with empty stdin."""
        return self._finish(self.spawn(command, env=env), timeout, check)

    def dmesg(self) -> str:
        return self.run(["dmesg"]).stdout

    def unload_driver(self) -> None:
        """Fails if anything still uses amdgpu after a few seconds."""
        self.run(["unload-driver"], timeout=180)

    def load_driver(self) -> None:
        self.run(["load-driver"], timeout=300)

    def _release_processes(self) -> None:
        while self._processes:
            self._processes.pop().release()

    def _sweep(self) -> int:
        with self.instance.connect() as connection:
            connection.settimeout(DEFAULT_TIMEOUT)
            try:
                connection.sendall(protocol.Frame(protocol.Type.SWEEP).encode())
                reply = protocol.receive(connection)
            except TimeoutError:
                raise GuestTimeout(f"guest {self.name} does not answer") from None
            except OSError:
                reply = None
        if not reply:
            raise self.instance.death()
        return reply.number

    def _kill_orphans(self) -> None:
        deadline = time.monotonic() + DEFAULT_TIMEOUT
        while self._sweep():
            if time.monotonic() > deadline:
                raise GuestTimeout(f"a process in guest {self.name} survives SIGKILL")
            time.sleep(0.02)

    def clean_up(self) -> None:
        """Kills all that was started, with its descendants, and resets the simulators' controls."""
        self._install_programs()
        # It removes the kprobes of the killed sooner than their own exits would.
        holder = Process(self.instance, ["hold_links"])
        try:
            holder.readline()
            self._release_processes()
            self._kill_orphans()
        finally:
            self._finish(holder, DEFAULT_TIMEOUT, check=True)
        for gpu in self.gpus:
            gpu.restore_defaults()

    def take_kernel_complaint(self) -> str:
        """The first warning, BUG or oops on the console since the last call, or nothing."""
        unchecked = self.instance.read_log("console.log")[self._console_checked:]
        complaint, checked = find_complaint(unchecked)
        self._console_checked += checked
        return complaint
