# SPDX-License-Identifier: MIT
"""Gives tests the `guest` fixture, and decides which test runs in which guest."""

from collections.abc import Callable, Generator, Iterator
from typing import Any, TypeVar

import pytest

from harness.chips import FACTS
from harness.errors import VmError
from harness.guest import Guest
from harness.instance import Instance, build
from harness.kernels import supported_series
from harness.spec import DEFAULT_CHIP, DEFAULT_GUEST, STANDARD_GUESTS, GuestSpec

MARKERS = (
    "every_kernel: run in every selected guest",
    "every_chip: also run in the selected guests of MI300X and Navi 31",
    "chip(name): run only in the selected guests of that chip",
    "needs_gfx: never run on MI300X, which has no graphics ring",
    "not_on(*chips, reason): never run on those chips, which lack what it needs",
    "without_btf: also run in the selected -nobtf guests",
    "without_smu: run only where the GPUs have no sensors: in the -nosmu form of each full guest",
    "disruptive(ends_guest=False): resets, reloads or locks down; runs last in its guest",
)

# Each runs only if it is named, as `make soak`, `make check-all` and `make check-apps` do.
collect_ignore = ["test_soak.py", "old_kernel", "apps"]

Function = TypeVar("Function")


def _hook(**options: bool) -> Callable[[Function], Function]:
    """pytest.hookimpl, which has no types in Debian 12."""
    decorator: Any = pytest.hookimpl
    typed: Callable[[Function], Function] = decorator(**options)
    return typed


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("test VM")
    group.addoption("--guests", default=",".join(STANDARD_GUESTS), metavar="NAME,...|all",
                    help="the guests to use; all is each series that Debian has from 6.1 on "
                         "(default: %(default)s)")
    group.addoption("--full-on", metavar="NAME,...|all",
                    help=f"where unmarked tests run (default: {DEFAULT_GUEST} if it is selected, "
                         "else the first guest)")
    group.addoption("--reuse", action="store_true",
                    help="use the guests of `vm start`, and leave them running")


def pytest_configure(config: pytest.Config) -> None:
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)
    if config.option.guests == "all":
        config.option.guests = ",".join(supported_series())
    _selected_guests(config)


def _parse_guests(names: str) -> list[GuestSpec]:
    try:
        return [GuestSpec.parse(name) for name in dict.fromkeys(names.split(","))]
    except VmError as error:
        raise pytest.UsageError(str(error)) from None


def _selected_guests(config: pytest.Config) -> list[GuestSpec]:
    return _parse_guests(config.getoption("guests"))


def _full_guests(config: pytest.Config) -> list[GuestSpec]:
    selected = _selected_guests(config)
    choice = config.getoption("full_on")
    if choice == "all":
        return selected
    if choice:
        return _parse_guests(choice)
    return [spec for spec in selected if spec.name == DEFAULT_GUEST] or selected[:1]


def _guests_without_smu(config: pytest.Config) -> list[GuestSpec]:
    selected = _selected_guests(config)
    return list(dict.fromkeys(spec.without_smu() for spec in _full_guests(config)
                              if spec in selected and spec.chip == DEFAULT_CHIP))


def _guest_of(item: pytest.Item) -> GuestSpec | None:
    spec = item.callspec.params.get("guest") if hasattr(item, "callspec") else None
    return spec if isinstance(spec, GuestSpec) else None


def _is_wanted(item: pytest.Item) -> bool:
    spec = _guest_of(item)
    if spec is None:
        return any(full in _selected_guests(item.config) for full in _full_guests(item.config))
    if any(spec.chip in marker.args for marker in item.iter_markers("not_on")):
        return False
    if item.get_closest_marker("needs_gfx") and not FACTS[spec.chip].gfx_ring:
        return False
    if only := item.get_closest_marker("chip"):
        return spec.chip in only.args
    if spec.chip != DEFAULT_CHIP and spec not in _full_guests(item.config):
        return bool(item.get_closest_marker("every_chip"))
    return bool(spec in _full_guests(item.config)
                or item.get_closest_marker("every_kernel") or item.get_closest_marker("without_smu")
                or (spec.strip_btf and item.get_closest_marker("without_btf")))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "guest" in metafunc.fixturenames:
        without_smu = metafunc.definition.get_closest_marker("without_smu")
        specs = (_guests_without_smu if without_smu else _selected_guests)(metafunc.config)
        metafunc.parametrize("guest", specs, ids=[spec.name for spec in specs], indirect=True)


def _lateness(item: pytest.Item) -> int:
    """A test after one that ends the guest would cost another boot."""
    marker = item.get_closest_marker("disruptive")
    return 0 if not marker else 2 if marker.kwargs.get("ends_guest") else 1


@_hook(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    order = [None, *_selected_guests(config), *_guests_without_smu(config)]
    items[:] = sorted(filter(_is_wanted, items),
                      key=lambda item: (order.index(_guest_of(item)), _lateness(item)))


class _GuestKeeper:
    """Keeps one guest running from test to test."""

    def __init__(self, reuse: bool) -> None:
        self._reuse = reuse
        self._guest: Guest | None = None
        self._boot_failures: dict[str, str] = {}

    def get(self, name: str) -> Guest:
        if name in self._boot_failures:
            pytest.fail(self._boot_failures[name], pytrace=False)
        if not self._guest or self._guest.name != name:
            self.close()
            self._guest = Guest((Instance.lasting if self._reuse else Instance.temporary)(name))
        if not self._guest.instance.is_running():
            try:
                self._guest.boot()
            except VmError as error:
                self._boot_failures[name] = str(error)
                raise
            _fail_on_kernel_complaint(self._guest, "while booting")
        return self._guest

    def close(self) -> None:
        if self._guest and not self._reuse:
            self._guest.stop()
        self._guest = None


def _fail_on_kernel_complaint(guest: Guest, when: str) -> None:
    if complaint := guest.take_kernel_complaint():
        pytest.fail(f"the kernel of guest {guest.name} complained {when}:\n{complaint}",
                    pytrace=False)


def _repair(guest: Guest) -> None:
    """Undoes what a disruptive test may leave behind. Only a reboot ends lockdown."""
    if "[none]" not in guest.run(["cat", "/sys/kernel/security/lockdown"]).stdout:
        _fail_on_kernel_complaint(guest, "after the test")
        guest.stop()
    elif guest.run(["test", "-d", "/sys/module/amdgpu"], check=False).returncode:
        guest.load_driver()


@pytest.fixture(scope="session")
def guest_keeper(pytestconfig: pytest.Config) -> Iterator[_GuestKeeper]:
    build()
    keeper = _GuestKeeper(pytestconfig.getoption("reuse"))
    yield keeper
    keeper.close()


@pytest.fixture(name="guest")
def guest_fixture(request: pytest.FixtureRequest, guest_keeper: _GuestKeeper) -> Iterator[Guest]:
    guest = guest_keeper.get(request.param.name)
    yield guest
    try:
        guest.clean_up()
        if request.node.get_closest_marker("disruptive"):
            _repair(guest)
    except VmError:
        guest.stop()  # the next test boots a new one
        raise
    _fail_on_kernel_complaint(guest, "after the test")


@_hook(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    """Fails the test itself, not its teardown, for what the kernel said while it ran."""
    report = (yield).get_result()
    guest = getattr(item, "funcargs", {}).get("guest")
    if report.when != "call" or not isinstance(guest, Guest):
        return
    if complaint := guest.take_kernel_complaint():
        report.sections.append(("kernel complaint", complaint))
        if not report.failed:
            report.outcome = "failed"
            report.longrepr = f"the kernel of guest {guest.name} complained"
    elif report.failed:
        report.sections.append((f"guest {guest.name}", guest.instance.log_tails(lines=15)))
