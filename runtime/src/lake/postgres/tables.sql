-- The catalog's tables, as ../catalog/tables.sql explains them, and what sharing them needs.
-- Text sorts by its bytes, as in SQLite.

CREATE TABLE storage (
    url TEXT COLLATE "C" NOT NULL,
    id TEXT COLLATE "C" NOT NULL
);

CREATE TABLE datasets (
    id TEXT COLLATE "C" PRIMARY KEY,
    handle TEXT COLLATE "C" NOT NULL,
    declared_kind TEXT COLLATE "C",
    declared_keys TEXT COLLATE "C",
    dropped_at BIGINT
);
CREATE UNIQUE INDEX datasets_by_handle ON datasets (handle) WHERE dropped_at IS NULL;

CREATE TABLE schemas (
    id BIGINT PRIMARY KEY,
    definition TEXT COLLATE "C" NOT NULL
);

CREATE TABLE snapshots (
    id BIGINT PRIMARY KEY,
    dataset TEXT COLLATE "C" NOT NULL REFERENCES datasets INITIALLY DEFERRED,
    parent BIGINT REFERENCES snapshots INITIALLY DEFERRED,
    restores BIGINT REFERENCES snapshots INITIALLY DEFERRED,
    line BIGINT NOT NULL,
    data BIGINT NOT NULL,
    operation TEXT COLLATE "C" NOT NULL,
    kind TEXT COLLATE "C" NOT NULL,
    schema BIGINT REFERENCES schemas INITIALLY DEFERRED,
    model_card TEXT COLLATE "C",
    rows BIGINT NOT NULL,
    files BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    added_rows BIGINT NOT NULL,
    author TEXT COLLATE "C" NOT NULL,
    created_at BIGINT NOT NULL,
    retired_at BIGINT,
    expired_at BIGINT,
    ordering BIGINT
);
CREATE INDEX snapshots_by_line ON snapshots (line, id);

CREATE TABLE files (
    id BIGINT PRIMARY KEY,
    path TEXT COLLATE "C" NOT NULL,
    snapshot BIGINT NOT NULL REFERENCES snapshots INITIALLY DEFERRED,
    name TEXT COLLATE "C",
    schema BIGINT REFERENCES schemas INITIALLY DEFERRED,
    rows BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    digest TEXT COLLATE "C" NOT NULL,
    statistics TEXT COLLATE "C",
    role TEXT COLLATE "C" NOT NULL DEFAULT 'data',
    deletes BIGINT REFERENCES files INITIALLY DEFERRED
);
CREATE INDEX files_by_snapshot ON files (snapshot);
CREATE INDEX files_by_deletes ON files (deletes) WHERE deletes IS NOT NULL;
CREATE TABLE members (
    line BIGINT NOT NULL,
    removed_in BIGINT NOT NULL,
    file BIGINT NOT NULL REFERENCES files INITIALLY DEFERRED,
    added_in BIGINT NOT NULL,
    position BIGINT NOT NULL,
    PRIMARY KEY (line, removed_in, file)
);
CREATE INDEX members_by_file ON members (file);

CREATE TABLE checkpoints (
    id BIGINT PRIMARY KEY,
    semantic_version BIGINT,
    code TEXT COLLATE "C" NOT NULL,
    parameters TEXT COLLATE "C" NOT NULL,
    is_cumulative BIGINT,
    author TEXT COLLATE "C",
    bindings TEXT COLLATE "C" NOT NULL DEFAULT '{}'
);

CREATE TABLE checkpoint_inputs (
    checkpoint BIGINT NOT NULL REFERENCES checkpoints INITIALLY DEFERRED,
    dataset TEXT COLLATE "C" NOT NULL REFERENCES datasets INITIALLY DEFERRED,
    handle TEXT COLLATE "C" NOT NULL,
    snapshot BIGINT NOT NULL REFERENCES snapshots INITIALLY DEFERRED,
    is_bound BIGINT NOT NULL,
    PRIMARY KEY (checkpoint, dataset)
);

CREATE TABLE checkpoint_outputs (
    checkpoint BIGINT NOT NULL REFERENCES checkpoints INITIALLY DEFERRED,
    dataset TEXT COLLATE "C" NOT NULL REFERENCES datasets INITIALLY DEFERRED,
    snapshot BIGINT REFERENCES snapshots INITIALLY DEFERRED,
    PRIMARY KEY (checkpoint, dataset)
);
CREATE TABLE moves (
    id BIGINT PRIMARY KEY,
    previous BIGINT REFERENCES moves INITIALLY DEFERRED,
    undo BIGINT REFERENCES moves INITIALLY DEFERRED,
    snapshot BIGINT REFERENCES snapshots INITIALLY DEFERRED,
    checkpoint BIGINT REFERENCES checkpoints INITIALLY DEFERRED
);
CREATE TABLE branches (
    name TEXT COLLATE "C" PRIMARY KEY,
    created_at BIGINT NOT NULL
);
CREATE TABLE heads (
    branch TEXT COLLATE "C" NOT NULL,
    dataset TEXT COLLATE "C" NOT NULL REFERENCES datasets INITIALLY DEFERRED,
    move BIGINT NOT NULL REFERENCES moves INITIALLY DEFERRED,
    snapshot BIGINT REFERENCES snapshots INITIALLY DEFERRED,
    checkpoint BIGINT REFERENCES checkpoints INITIALLY DEFERRED,
    fork BIGINT REFERENCES snapshots INITIALLY DEFERRED,
    seed_file TEXT COLLATE "C",
    seed_data BIGINT REFERENCES snapshots INITIALLY DEFERRED,
    PRIMARY KEY (dataset, branch)
);
CREATE TABLE publications (
    name TEXT COLLATE "C" NOT NULL,
    version BIGINT NOT NULL,
    snapshot BIGINT NOT NULL REFERENCES snapshots INITIALLY DEFERRED,
    location TEXT COLLATE "C" NOT NULL,
    retired_at BIGINT,
    PRIMARY KEY (name, version)
);
CREATE TABLE imports (
    digest TEXT COLLATE "C" NOT NULL,
    snapshot BIGINT NOT NULL REFERENCES snapshots INITIALLY DEFERRED,
    name TEXT COLLATE "C",
    PRIMARY KEY (digest, snapshot)
);

CREATE TABLE runs (
    id BIGINT PRIMARY KEY,
    branch TEXT COLLATE "C" NOT NULL,
    transform TEXT COLLATE "C" NOT NULL,
    record TEXT COLLATE "C" NOT NULL
);
CREATE INDEX runs_by_transform ON runs (branch, transform, id);

-- A definition can be too long for a B-tree. Only the one writer at a time adds any, so they stay distinct.
CREATE INDEX ON schemas USING hash (definition);

-- So that checking the foreign keys of a trimmed row scans no table.
CREATE INDEX ON snapshots (parent);
CREATE INDEX ON snapshots (restores);
CREATE INDEX ON snapshots (schema);
CREATE INDEX ON files (schema);
CREATE INDEX ON checkpoint_inputs (snapshot);
CREATE INDEX ON checkpoint_outputs (snapshot);
CREATE INDEX ON moves (previous);
CREATE INDEX ON moves (undo);
CREATE INDEX ON moves (snapshot);
CREATE INDEX ON moves (checkpoint);
CREATE INDEX ON heads (move);
CREATE INDEX ON heads (snapshot);
CREATE INDEX ON heads (checkpoint);
CREATE INDEX ON heads (fork);
CREATE INDEX ON heads (seed_data);
CREATE INDEX ON publications (snapshot);
CREATE INDEX ON imports (snapshot);

-- It has one row. A writer locks that first, and so is the only one.
CREATE TABLE lake (
    format BIGINT NOT NULL,
    -- JSON: the last id that each table has given out.
    last_ids TEXT NOT NULL DEFAULT '{}',
    -- 1 from when a vacuum takes values out of the tables until they have been written afresh.
    is_shrink_owed BIGINT NOT NULL DEFAULT 0,
    -- JSON, set once the lake is moved.
    departure TEXT
);

-- The last commits, so that a writer whose reply was lost can look its own up.
CREATE TABLE commits (
    number BIGINT PRIMARY KEY,
    id TEXT NOT NULL
);

-- A lease has one row in each of these. The version keeps a delayed write from undoing a later one.
CREATE TABLE claims (
    token TEXT PRIMARY KEY,
    version BIGINT NOT NULL,
    records TEXT NOT NULL
);

CREATE TABLE holds (
    token TEXT PRIMARY KEY,
    version BIGINT NOT NULL,
    -- JSON: the first and the last snapshot of each.
    spans TEXT NOT NULL
);

-- It has one row, which counts the times that a vacuum has collected the holds.
CREATE TABLE gate (
    sweeps BIGINT NOT NULL
);
INSERT INTO gate VALUES (0);

-- A lease's process has this lock alone. No token is used twice, so a lease that has ended stays so.
CREATE FUNCTION is_alive(token TEXT) RETURNS BOOLEAN LANGUAGE sql VOLATILE
AS 'SELECT NOT pg_try_advisory_xact_lock_shared(hashtextextended(token, 0))';

-- As SQLite's, for a path `$.key`. PostgreSQL's JSON refuses the character 0, which a logged message may have.
CREATE FUNCTION json_extract(document TEXT, path TEXT) RETURNS TEXT LANGUAGE sql IMMUTABLE
AS $$SELECT replace(document, E'\\u0000', E'\\u0001')::json ->> substr(path, 3)$$;

-- All that a read-only role writes. It sets the holds of the lease whose secret it knows, once no vacuum is collecting
-- them. It returns the count of sweeps, or null if the lease has ended.
CREATE FUNCTION hold(secret TEXT, new_version BIGINT, new_spans TEXT) RETURNS BIGINT
LANGUAGE sql VOLATILE SECURITY DEFINER SET search_path FROM CURRENT
AS $$
    SELECT FROM gate FOR SHARE;
    DELETE FROM holds WHERE token IN (SELECT token FROM holds WHERE NOT is_alive(token) FOR UPDATE SKIP LOCKED);
    INSERT INTO holds VALUES (left(encode(sha256(convert_to(secret, 'UTF8')), 'hex'), 16), new_version, new_spans)
    ON CONFLICT (token) DO UPDATE SET version = new_version, spans = new_spans WHERE holds.version < new_version;
    SELECT sweeps FROM gate WHERE is_alive(left(encode(sha256(convert_to(secret, 'UTF8')), 'hex'), 16));
$$;
REVOKE ALL ON FUNCTION hold FROM PUBLIC;
