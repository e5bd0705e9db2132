"""Prints a trace's events by track, as Perfetto's own schema reads them. Times are in ms."""

import json
import sys
from pathlib import Path

from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

trace = Trace.FromString(Path(sys.argv[1]).read_bytes())
size = trace.ByteSize()
trace.DiscardUnknownFields()
assert trace.ByteSize() == size, "the trace has fields that the schema does not"

tracks, events = {}, {}
for packet in trace.packet:
    assert packet.trusted_packet_sequence_id
    if packet.HasField("track_descriptor"):
        tracks[packet.track_descriptor.uuid] = packet.track_descriptor
        continue
    event = packet.track_event
    track = tracks[event.track_uuid]
    if event.type == TrackEvent.TYPE_COUNTER:
        assert track.HasField("counter") and event.HasField("double_counter_value")
        what = [track.counter.unit_name, event.double_counter_value]
    else:
        annotations = {note.name: note.double_value for note in event.debug_annotations}
        what = [TrackEvent.Type.Name(event.type), event.name, annotations]
    events.setdefault(track.name, []).append([packet.timestamp // 1_000_000, *what])
print(json.dumps(events))
