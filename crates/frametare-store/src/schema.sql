-- Times are in nanoseconds since the recording started. docs/reference/file-format.md describes each column.
CREATE TABLE meta (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE metrics (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    unit TEXT NOT NULL,
    scope TEXT NOT NULL,
    min REAL NOT NULL,
    max REAL NOT NULL
) STRICT;

CREATE TABLE samples (
    id INTEGER PRIMARY KEY,
    metric INTEGER NOT NULL REFERENCES metrics,
    arrived_ns INTEGER NOT NULL,
    taken_ns INTEGER NOT NULL,
    epoch INTEGER NOT NULL,
    subject INTEGER NOT NULL,
    key INTEGER NOT NULL,
    value REAL
) STRICT;

CREATE TABLE published (
    id INTEGER PRIMARY KEY,
    metric INTEGER NOT NULL REFERENCES metrics,
    slot INTEGER NOT NULL,
    slots INTEGER NOT NULL,
    sample INTEGER REFERENCES samples,
    value REAL,
    missing TEXT
) STRICT;

CREATE TABLE streams (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    timing TEXT NOT NULL,
    budget_ns INTEGER
) STRICT;

CREATE TABLE frames (
    id INTEGER PRIMARY KEY,
    stream INTEGER NOT NULL REFERENCES streams,
    at_ns INTEGER NOT NULL,
    time_ns INTEGER,
    requested_ns INTEGER,
    draw_ns INTEGER,
    displayed INTEGER,
    warm_up INTEGER NOT NULL
) STRICT;

CREATE TABLE markers (
    id INTEGER PRIMARY KEY,
    at_ns INTEGER NOT NULL,
    name TEXT NOT NULL
) STRICT;

CREATE TABLE dropped (
    id INTEGER PRIMARY KEY,
    at_ns INTEGER NOT NULL,
    count INTEGER NOT NULL,
    reason TEXT NOT NULL
) STRICT;

CREATE TABLE notes (
    id INTEGER PRIMARY KEY,
    at_ns INTEGER NOT NULL,
    text TEXT NOT NULL
) STRICT;

CREATE TABLE censuses (
    id INTEGER PRIMARY KEY,
    at_ns INTEGER NOT NULL,
    ledger TEXT NOT NULL,
    subject INTEGER NOT NULL,
    occasion TEXT NOT NULL,
    marker TEXT,
    count INTEGER NOT NULL,
    bytes INTEGER NOT NULL
) STRICT;

CREATE TABLE census_groups (
    id INTEGER PRIMARY KEY,
    census INTEGER NOT NULL REFERENCES censuses,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,
    site TEXT NOT NULL,
    count INTEGER NOT NULL,
    bytes INTEGER NOT NULL
) STRICT;

CREATE TABLE raw (
    id INTEGER PRIMARY KEY,
    arrived_ns INTEGER NOT NULL,
    channel TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    key INTEGER,
    fields TEXT NOT NULL,
    policy TEXT,
    requested REAL
) STRICT;

CREATE TABLE breakdowns (
    id INTEGER PRIMARY KEY,
    stream INTEGER NOT NULL REFERENCES streams,
    at_ns INTEGER NOT NULL,
    drawn_ns INTEGER NOT NULL,
    waited_ns INTEGER NOT NULL,
    draw_ns INTEGER NOT NULL,
    layout_ns INTEGER,
    prepaint_ns INTEGER,
    paint_ns INTEGER,
    present_ns INTEGER NOT NULL,
    invalidations INTEGER,
    input_to_present_ns INTEGER,
    late_ns INTEGER,
    cause TEXT
) STRICT;

CREATE TABLE views (
    id INTEGER PRIMARY KEY,
    breakdown INTEGER NOT NULL REFERENCES breakdowns,
    name TEXT NOT NULL,
    own_ns INTEGER NOT NULL,
    phase TEXT NOT NULL,
    began_ns INTEGER NOT NULL,
    length_ns INTEGER NOT NULL
) STRICT;

CREATE TABLE stages (
    id INTEGER PRIMARY KEY REFERENCES breakdowns,
    delay_ns INTEGER NOT NULL,
    input_ns INTEGER NOT NULL,
    animation_ns INTEGER NOT NULL,
    layout_ns INTEGER NOT NULL,
    draw_ns INTEGER NOT NULL,
    sync_ns INTEGER NOT NULL,
    commands_ns INTEGER NOT NULL,
    swap_ns INTEGER NOT NULL
) STRICT;

CREATE TABLE stalls (
    id INTEGER PRIMARY KEY,
    at_ns INTEGER NOT NULL,
    length_ns INTEGER NOT NULL,
    source TEXT NOT NULL
) STRICT;

CREATE TABLE stall_watches (
    id INTEGER PRIMARY KEY,
    at_ns INTEGER NOT NULL,
    threshold_ns INTEGER NOT NULL
) STRICT;

-- Since format 3.
CREATE TABLE frame_fields (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    unit TEXT NOT NULL,
    title TEXT NOT NULL
) STRICT;

CREATE TABLE frame_values (
    id INTEGER PRIMARY KEY,
    frame INTEGER NOT NULL REFERENCES frames,
    field INTEGER NOT NULL REFERENCES frame_fields,
    value REAL NOT NULL
) STRICT;

CREATE TABLE metric_facts (
    id INTEGER PRIMARY KEY REFERENCES metrics,
    base_name TEXT NOT NULL,
    owner TEXT NOT NULL,
    pid INTEGER,
    sampling TEXT NOT NULL,
    ledger TEXT,
    ledger_kind TEXT,
    measure TEXT,
    publish_rule TEXT
) STRICT;

CREATE TABLE stream_facts (
    id INTEGER PRIMARY KEY REFERENCES streams,
    pid INTEGER,
    is_fallback INTEGER NOT NULL,
    is_software INTEGER NOT NULL
) STRICT;

CREATE TABLE loss_facts (
    id INTEGER PRIMARY KEY REFERENCES dropped,
    kinds TEXT NOT NULL,
    stream TEXT,
    since_ns INTEGER
) STRICT;

CREATE TABLE note_facts (
    id INTEGER PRIMARY KEY REFERENCES notes,
    kind TEXT NOT NULL,
    pid INTEGER
) STRICT;

CREATE TABLE watched (
    id INTEGER PRIMARY KEY,
    pid INTEGER,
    from_ns INTEGER NOT NULL,
    to_ns INTEGER NOT NULL,
    threshold_ns INTEGER NOT NULL
) STRICT;

CREATE TABLE ending (
    id INTEGER PRIMARY KEY,
    cause TEXT NOT NULL,
    exit_code INTEGER,
    signal INTEGER
) STRICT;

CREATE TABLE stack_frames (
    id INTEGER PRIMARY KEY,
    function TEXT NOT NULL,
    module TEXT NOT NULL,
    location TEXT,
    is_own INTEGER NOT NULL
) STRICT;

CREATE TABLE stack_samples (
    id INTEGER PRIMARY KEY,
    at_ns INTEGER NOT NULL,
    weight_ns INTEGER NOT NULL,
    overdue_since_ns INTEGER NOT NULL,
    pid INTEGER NOT NULL,
    thread INTEGER NOT NULL,
    held_ns INTEGER,
    call TEXT,
    is_in_graphics_call INTEGER NOT NULL,
    busy_thread TEXT,
    stack TEXT NOT NULL
) STRICT;

-- Since format 4.
CREATE TABLE process_ends (
    id INTEGER PRIMARY KEY,
    at_ns INTEGER NOT NULL,
    pid INTEGER NOT NULL,
    how TEXT NOT NULL,
    exit_code INTEGER,
    signal INTEGER
) STRICT;

-- Since format 5.
CREATE TABLE stream_states (
    id INTEGER PRIMARY KEY REFERENCES streams,
    idle_evidence TEXT NOT NULL,
    closed_ns INTEGER
) STRICT;

CREATE TABLE rests (
    id INTEGER PRIMARY KEY,
    stream INTEGER NOT NULL REFERENCES streams,
    from_ns INTEGER NOT NULL,
    to_ns INTEGER NOT NULL
) STRICT;

-- Since format 6.
CREATE TABLE stack_sample_facts (
    id INTEGER PRIMARY KEY REFERENCES stack_samples,
    thread_name TEXT,
    role TEXT NOT NULL
) STRICT;

CREATE TABLE threads (
    id INTEGER PRIMARY KEY,
    pid INTEGER NOT NULL,
    thread INTEGER NOT NULL,
    name TEXT NOT NULL
) STRICT;

CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    caller INTEGER REFERENCES calls,
    frame INTEGER NOT NULL REFERENCES stack_frames
) STRICT;

CREATE TABLE profile (
    id INTEGER PRIMARY KEY,
    samples BLOB NOT NULL
) STRICT;

CREATE TABLE zones (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL
) STRICT;

CREATE TABLE zone_totals (
    id INTEGER PRIMARY KEY,
    at_ns INTEGER NOT NULL,
    totals BLOB NOT NULL
) STRICT;

CREATE TABLE zone_spans (
    id INTEGER PRIMARY KEY,
    zone INTEGER NOT NULL REFERENCES zones,
    thread INTEGER NOT NULL REFERENCES threads,
    from_ns INTEGER NOT NULL,
    to_ns INTEGER NOT NULL,
    count INTEGER NOT NULL,
    time_ns INTEGER NOT NULL,
    usual_ns INTEGER NOT NULL
) STRICT;

CREATE TABLE late_values (
    id INTEGER PRIMARY KEY,
    frame INTEGER NOT NULL REFERENCES frames,
    field INTEGER NOT NULL REFERENCES frame_fields,
    value REAL NOT NULL
) STRICT;
