# SPDX-License-Identifier: MIT
"""Drives a program in a tmux server of its own, and reads its screen."""
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from typing import Callable, Mapping, Optional, Sequence

TIMEOUT_SECONDS = 90
PROMPT = "shell>"
ENVIRONMENT = {"LC_ALL": "C.UTF-8", "TERM": "tmux-256color", "NO_COLOR": "", "PS1": PROMPT}


class Tmux:
    def __init__(self) -> None:
        self.folder = tempfile.mkdtemp()  # pytest's tmp_path is too long for a socket
        os.chmod(self.folder, 0o755)

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def command(self, *words: str, check: bool = True) -> str:
        client = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self.folder}/tmux"]
        return subprocess.run([*client, *words], capture_output=True, check=check,
                              encoding="utf-8").stdout

    def start(self, program: Sequence[object], size: tuple[int, int] = (80, 24),
              env: Optional[Mapping[str, str]] = None) -> None:
        variables = {**ENVIRONMENT, "XDG_CONFIG_HOME": f"{self.folder}/config", **(env or {})}
        self.command("new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), "env",
                     *(f"{name}={value}" for name, value in variables.items()),
                     *map(str, program))

    def start_shell(self, size: tuple[int, int] = (80, 24),
                    env: Optional[Mapping[str, str]] = None) -> None:
        """dash, unlike bash, leaves the terminal's modes as a program left them."""
        self.start(["dash", "-i"], size, env)
        self.expect(PROMPT)

    def enter(self, words: Sequence[object], after: str = "") -> None:
        self.enter_line(shlex.join(map(str, words)) + after)

    def enter_line(self, line: str) -> None:
        """
        At the prompt only. Typed sooner, the line is echoed before the prompt, which then stands
        last on the screen as if the command had ended. Returns once that prompt is used up.
        """
        before = self.expect_prompt()
        self.type(line + "\n")
        self.wait(lambda screen: screen != before, f"the echo of {line}")

    def expect_prompt(self) -> str:
        """The shell's last command has ended or stopped."""
        return self.expect(PROMPT + r"\s*\Z")

    def stop(self) -> None:
        self.command("kill-server", check=False)

    def press(self, *keys: str) -> None:
        """Keys by tmux's names. An Escape should come last, or it may start a sequence."""
        self.command("send-keys", "--", *keys)

    def type(self, text: str) -> None:
        self.command("send-keys", "-l", "--", text)

    def click(self, text: str, button: int = 0, hold_seconds: float = 0,
              then: bytes = b"") -> None:
        """On the first cell of that text. Buttons from 64 on are wheels, and are not released.

        The keys of `then` arrive together with it, as they may over a slow connection.
        """
        lines = self.expect(re.escape(text)).splitlines()
        line = next(number for number, content in enumerate(lines) if text in content)
        place = (lines[line].index(text) + 1, line + 1)
        if self.variable("mouse_sgr_flag") == "1":
            reports = [b"\033[<%d;%d;%d%c" % (button, *place, end) for end in b"Mm"]
        else:
            reports = [b"\033[M" + bytes(32 + number for number in (code, *place))
                       for code in (button, 3)]
        reports = reports[:1] if button >= 64 else reports
        reports[-1] += then
        for report in reports if hold_seconds else [b"".join(reports)]:
            self.command("send-keys", "-H", *(f"{byte:x}" for byte in report))
            time.sleep(hold_seconds)

    def resize(self, width: int, height: int) -> None:
        self.command("resize-window", "-x", str(width), "-y", str(height))

    def variable(self, name: str) -> str:
        return self.command("display-message", "-p", "#{%s}" % name).strip()

    def screen(self, colors: bool = False) -> str:
        return self.command("capture-pane", "-p", *(["-e", "-N"] if colors else []))

    def wait(self, condition: Callable[[str], object], what: str, colors: bool = False) -> str:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition(screen := self.screen(colors)):
            assert time.monotonic() < deadline, f"waited for {what}:\n{screen}"
            time.sleep(0.02)
        return screen

    def expect(self, *patterns: str, without: str = "(?!)", colors: bool = False) -> str:
        """Waits for one screen that has all the patterns, and not `without`."""
        return self.wait(
            lambda screen: all(re.search(pattern, screen, re.MULTILINE) for pattern in patterns)
            and not re.search(without, screen, re.MULTILINE),
            f"{patterns} without {without!r}", colors)

    def expect_cursor(self, text: str) -> None:
        """The cursor's row is the one on grey number 238."""
        self.expect(r"48;5;238m.*" + re.escape(text), colors=True)
