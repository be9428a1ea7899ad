-- Times are milliseconds since 1970.

CREATE TABLE sessions (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    workspace TEXT NOT NULL,
    title TEXT NOT NULL,
    -- A layer of config: what /model and /identity have set.
    settings TEXT NOT NULL,
    parent_id TEXT,
    updated_at INTEGER NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS INTEGER))
);
CREATE INDEX sessions_by_workspace ON sessions (workspace, updated_at);

CREATE TABLE runs (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    session_id TEXT NOT NULL,
    -- prompt and continue are turns; check and rewind are not.
    kind TEXT NOT NULL,
    prompt TEXT NOT NULL,
    -- The process that runs it, until it has finished.
    owner TEXT,
    -- The log's entry for `finished`.
    finished_id INTEGER,
    is_rewound INTEGER NOT NULL DEFAULT 0,
    is_cleared INTEGER NOT NULL DEFAULT 0,
    -- A branch has copies of the turns that it started from. This is the run that really took place.
    copy_of TEXT,
    created_at INTEGER NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS INTEGER)),
    params TEXT NOT NULL
);
CREATE INDEX runs_by_session ON runs (session_id);
CREATE INDEX runs_under_way ON runs (session_id) WHERE owner IS NOT NULL;

CREATE TABLE log (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL,
    run_id TEXT,
    agent_id TEXT,
    -- Null for an event. Empty for the session's own conversation.
    thread TEXT,
    kind TEXT NOT NULL,
    at INTEGER NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000 AS INTEGER)),
    data TEXT NOT NULL
);
CREATE INDEX log_by_thread ON log (session_id, thread);
CREATE INDEX log_by_run ON log (run_id);

-- A run's prompt and answer under its seq, and a session's title under its seq negated.
CREATE VIRTUAL TABLE search USING fts5 (text, tokenize = 'unicode61');
INSERT INTO search (search, rank) VALUES ('secure-delete', 1);

CREATE TABLE texts (hash TEXT PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE text_uses (session_id TEXT, hash TEXT, PRIMARY KEY (session_id, hash)) WITHOUT ROWID;
CREATE INDEX text_uses_by_hash ON text_uses (hash);

CREATE TABLE proposals (
    id TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    -- The process that last wrote it, and how often it has been written.
    writer TEXT NOT NULL,
    revision INTEGER NOT NULL,
    data TEXT NOT NULL,
    text_hashes TEXT NOT NULL
);
CREATE INDEX proposals_by_session ON proposals (session_id);

CREATE TABLE trust (workspace TEXT PRIMARY KEY, config_hash TEXT NOT NULL);

-- One row to a model call. It outlives its session, so that deleting one lifts no cap.
CREATE TABLE charges (
    run_id TEXT,
    call INTEGER,
    session_id TEXT NOT NULL,
    day TEXT NOT NULL DEFAULT (date('now', 'localtime')),
    -- Null is an unknown price.
    usd REAL,
    -- The process that has reserved it, until it is settled.
    owner TEXT,
    PRIMARY KEY (run_id, call)
) WITHOUT ROWID;
CREATE INDEX charges_by_session ON charges (session_id, owner, usd);
CREATE INDEX charges_by_day ON charges (day, owner, usd);

CREATE TABLE track_record (model TEXT PRIMARY KEY, passes INTEGER NOT NULL, trials INTEGER NOT NULL);
