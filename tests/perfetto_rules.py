# SPDX-License-Identifier: MIT
"""
Reads a trace by the rules of Perfetto's JSON importer, and fails where that would drop an event.

The rules are those of json_trace_tokenizer.cc, json_trace_parser.cc, slice_tracker.cc,
flow_tracker.cc and track_compressor.cc in Perfetto's src/trace_processor/importers.
"""
import collections
import json
from typing import Any, NamedTuple

Event = dict[str, Any]


class Imported(NamedTuple):
    slices: list[Event]  # Those of threads, with instants. Each gains its thread's name as `track`.
    flows: list[tuple[Event, Event]]


def check_members(event: Event) -> None:
    assert event["ph"] in "XbeCiMsf" and isinstance(event["name"], str), event
    assert not any(isinstance(value, list) for value in event.values()), event
    assert all(isinstance(event[key], int) and 0 <= event[key] < 1 << 32 for key in ("pid", "tid"))
    # Times become nanoseconds in 64 bits.
    assert isinstance(event["ts"], int) and 0 <= event["ts"] * 1000 < 1 << 63, event
    if event["ph"] == "X":
        assert event["dur"] >= 1, event
    elif event["ph"] == "C":
        assert [type(value) in (int, float) for value in event["args"].values()] == [True], event
    elif event["ph"] in "be":
        # Any other ID puts the slice on a global track, apart from its process.
        assert "id" not in event and list(event["id2"]) == ["local"], event
    elif event["ph"] == "i":
        assert event["s"] in "gpt", event


def load(text: str) -> Imported:
    events = json.loads(text)
    names = {event["tid"]: event["args"]["name"] for event in events
             if event["ph"] == "M" and event["name"] == "thread_name"}
    imported = Imported([], [])
    process_of: dict[int, int] = {}
    latest: dict[int, Event] = {}
    begun: dict[tuple[Any, ...], Event] = {}
    unfinished: dict[tuple[Any, ...], list[str]] = collections.defaultdict(list)
    for event in sorted(events, key=lambda event: int(event["ts"])):
        check_members(event)
        phase, tid = event["ph"], event["tid"]
        assert process_of.setdefault(tid, event["pid"]) == event["pid"], event
        if phase == "X" or (phase == "i" and event["s"] == "t"):
            # A partial overlap is dropped, and instants of one time are stacked.
            if before := latest.get(tid):
                assert before["ts"] + before.get("dur", 1) <= event["ts"], (before, event)
            latest[tid] = event | {"track": names[tid]}
            imported.slices.append(latest[tid])
        elif phase == "b":
            unfinished[event["pid"], event["cat"], event["id2"]["local"]].append(event["name"])
        elif phase == "e":
            begun_names = unfinished[event["pid"], event["cat"], event["id2"]["local"]]
            assert begun_names.pop() == event["name"], event
        elif phase in "sf":
            key, around = (event["cat"], event["name"], event["id"]), latest[tid]
            assert event["ts"] <= around["ts"] + around["dur"], event
            if phase == "s":
                assert begun.setdefault(key, around) is around, event
            else:
                assert event["bp"] == "e", event
                imported.flows.append((begun.pop(key), around))
    assert not begun and not any(unfinished.values())
    return imported
