# SPDX-License-Identifier: MIT
"""`analyze` on a terminal."""
import contextlib

import pytest

from tmux import Tmux
from workloads import GEMM, dispatch, write_samples_csv, write_workload

WIDE = (140, 50)


@pytest.fixture
def tmux():
    with contextlib.closing(Tmux()) as server:
        yield server


@pytest.fixture
def demo(tmp_path):
    folder = write_workload(tmp_path / "demo" / "MI210")
    write_samples_csv(folder)
    return folder


@pytest.fixture
def start(amdbpftop, tmux):
    def start_view(*words, size=WIDE, env=None):
        tmux.start_shell(size, env)
        tmux.enter([amdbpftop, "analyze", *words], "; echo status $?")
    return start_view


def leave(tmux, key="q"):
    tmux.press(key)
    tmux.expect("^status 0")


def test_the_four_levels(start, tmux, demo):
    start(demo)
    tmux.expect("compute-bound", "1 compute, 1 memory", r"copy<4, true> +memory",
                r"▸ 0 +gemm +compute +3 +510us +170us +110us +91\.1%",
                r"VALU Utilization +90 % +■+·+ +90\.0%", r"IPC +- instr/cycle +unavailable")
    tmux.press("j")
    tmux.expect("memory-bound", r"L2-Fabric BW +896 GB/s +■+·+ +87\.5% +1024")
    tmux.press("k", "z", "/", "paths", "Enter")
    tmux.expect("Vector L1", "<─+64 GB/s─+", r"hit +29\.2%", "◆ 12800", "Vector F32 18500",
                r"HBM 900\.5 GB/s", "[⠁-⣿]{10}")
    tmux.press("Escape")
    tmux.press("3")
    tmux.expect("▸ Instruction mix", without="Scalar ALU")
    tmux.click("Instruction mix")
    tmux.expect("▼ Instruction mix", "Scalar ALU +5000 instr per kernel")
    tmux.press("u")
    tmux.expect("per_wave", "Scalar ALU +5 instr per wave")
    tmux.press("j", "h")
    tmux.expect("▸ Instruction mix", without="Scalar ALU")
    tmux.click("L2 channels")
    tmux.expect("Hit rate +50 to 100 %", "███ ███")
    tmux.press("4", "End")
    tmux.expect(r"^ +waitcnt +6 ■+·+ +60\.0%", r"/src/gemm.hip:14 +4 .* 1 alu_dependency",
                r"s_waitcnt vmcnt\(0\) +/src/gemm.hip:12 +6 ")
    leave(tmux)


def test_filter_sort_and_inspect(start, tmux, demo):
    start(demo, size=(80, 24))
    tmux.expect(r"Kernels \(2\)")
    tmux.press("f", "dispatch=x", "Enter")
    tmux.expect("take numbers")
    tmux.press("BSpace", "2-3 gpu=0", "Enter")
    tmux.expect(r"Kernels \(1\)", "filter: dispatch=2-3 gpu=0", "Kernel Time +300us")
    tmux.press("f", "C-u", "nothing", "Enter")
    tmux.expect("No kernel matches", "No dispatch is selected")
    tmux.press("j", "b", "b", "s", "R", "a", "a", "Escape")
    tmux.expect(r"Kernels \(2\)", without="filter:")
    tmux.expect(r"copy.*\n.*gemm")
    tmux.press("a")
    tmux.expect("taken together", "Kernel Time +140us")
    tmux.press("2", "j", "j", "Enter")
    tmux.expect(r"formula +100 \* \(SQ_ACTIVE_INST_VALU\)", r"min +10\b")
    tmux.press("q", "?")
    tmux.expect("Kernels, or the rest")
    tmux.press("q")
    leave(tmux)


def test_many_kernels_on_a_small_screen(start, tmux, tmp_path):
    name = "void library::detail::a_kernel_with_a_long_name<float, 256, {}u>(float*) [clone .kd]"
    rows = [dispatch(number, name.format(number), 10**6 - number) for number in range(30)]
    rows[20].update(SQ_ACTIVE_INST_VALU=0, TCC_EA0_RDREQ_sum=15 * 10**6)
    start(write_workload(tmp_path, rows=rows), "--top", "25", size=(80, 24))
    tmux.expect(r"Kernels \(25 of 30\): 29 compute, 1 memory", r"7 library.*….*256, 7u> +compute",
                "VALU Utilization")
    tmux.click("BOUND", then=b"\033OF")  # End
    tmux.expect("memory-bound", r"▸ +20 library.*20u> +memory")
    leave(tmux)


def test_a_kernel_as_the_baseline(start, tmux, demo):
    start(demo)
    tmux.expect("compute-bound")
    tmux.press("b", "j")
    tmux.expect("Baseline .*gemm", r"VALU Utilization +10 % +90 +-88\.9%")
    tmux.press("b")
    tmux.expect("VALU Utilization +10 %", without="BASELINE")
    leave(tmux)


def test_the_picker_opens_compares_and_reports(start, tmux, demo, tmp_path):
    write_workload(tmp_path / "older", "long", [dispatch(1, GEMM, 340000)], gpu_model="MI250")
    (write_workload(tmp_path / "torn") / "pmc_perf.csv").write_text("")
    start(tmp_path)
    tmux.expect("Open a workload", "demo/MI210 +MI210 +gfx90a +./demo", "older +MI250")
    tmux.press("End", "Enter")
    tmux.expect(r"torn/pmc_perf.csv:\W+the\W+file\W+is\W+empty")
    tmux.press("Home", "Enter", "c")
    tmux.expect("Compare with a workload")
    tmux.press("j", "Enter")
    tmux.expect("Baseline .*older", r"gemm.* 340us +-50\.0%",
                r"Kernel Time +170us +340us +-50\.0%")
    tmux.press("b", "o", "j", "Enter")
    tmux.expect("older +MI250", "Kernel Time +340us", without="BASELINE")
    leave(tmux)


def test_a_bad_workload_gives_the_terminal_back(start, tmux, demo):
    (demo / "pmc_perf.csv").write_text("")
    start(demo, size=(200, 24))
    tmux.expect("the file is empty", "^status 1")
    assert tmux.variable("alternate_on") == "0"


def test_warnings_and_an_unknown_gpu(start, tmux, tmp_path):
    start(write_workload(tmp_path, gpu_arch="gfx1030"))
    tmux.expect("1 warning", "510us", "no metrics for this GPU")
    tmux.press("!")
    tmux.expect("no metrics for the architecture gfx1030")
    tmux.press("q")
    leave(tmux)


def test_any_size_and_ascii(start, tmux, demo):
    start(demo, "--compare-kernel", "copy", env={"LC_ALL": "C"})
    screen = tmux.expect(r"VALU Utilization .* #+\.+")
    assert screen.isascii() and "?" not in screen.replace("? Help", "")
    tmux.press("e", "Tab")
    for width, height in [(40, 12), (12, 5), (2, 2), (300, 400)]:
        tmux.resize(width, height)
        tmux.press("Home", *["NPage"] * 30, "i", "q", "o", "q", "End")
    screen = tmux.expect("Vector L1", "FLOP/byte", "s_waitcnt")
    assert "?" not in screen.replace("? Help", "")
    leave(tmux)


@pytest.mark.parametrize("options, bar, key", [
    ([], "Reading[^$]*■*·+ +[0-9]+%", "Escape"), (["--json"], r"Reading \[#* +\] +\d+%", None)])
def test_a_long_read_shows_its_progress(start, tmux, demo, options, bar, key):
    """Thousands of links to one file take long to read, and no room."""
    (demo / "pmc_perf.csv").unlink()
    source = write_workload(demo.parent / "source", "long",
                            [dispatch(number, GEMM, 1000) for number in range(500)])
    for number in range(4000):
        (demo / f"results_{number}.csv").symlink_to(source / "pmc_perf.csv")
    start(demo, *options)
    tmux.expect(bar)
    if key:
        leave(tmux, key)
    else:
        tmux.press("C-c")
        tmux.expect("shell>$")
