-- Format version 2. docs/lake.md explains it. A change here needs its step in migrations/.

-- It has a row only if the data files are not in the lake's folder: they are under `<url>/<id>/`.
CREATE TABLE storage (
    url TEXT NOT NULL,
    id TEXT NOT NULL
) STRICT;

CREATE TABLE datasets (
    id TEXT PRIMARY KEY,
    handle TEXT NOT NULL,
    -- What it was created as over HTTP, which stands until its first write.
    declared_kind TEXT,
    declared_keys TEXT,
    dropped_at INTEGER
) STRICT;
CREATE UNIQUE INDEX datasets_by_handle ON datasets (handle) WHERE dropped_at IS NULL;

CREATE TABLE schemas (
    id INTEGER PRIMARY KEY,
    definition TEXT NOT NULL UNIQUE
) STRICT;

CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dataset TEXT NOT NULL REFERENCES datasets,
    parent INTEGER REFERENCES snapshots,
    -- Of a rollback: the snapshot that it goes back to, or null if it goes back to nothing.
    restores INTEGER REFERENCES snapshots,
    -- The first snapshot of the unbranched chain whose `members` rows this one shares.
    line INTEGER NOT NULL,
    -- The last snapshot that changed the data.
    data INTEGER NOT NULL,
    -- `compact`, `rekey`, `reorder`, `repair` and `state` keep the rows, and so their parent's `data`.
    operation TEXT NOT NULL,
    kind TEXT NOT NULL,
    schema INTEGER REFERENCES schemas,
    model_card TEXT,
    rows INTEGER NOT NULL,
    files INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    added_rows INTEGER NOT NULL,
    author TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    -- When a head last left it.
    retired_at INTEGER,
    -- Set by a vacuum, which may then remove its files.
    expired_at INTEGER,
    -- The last snapshot that changed the data or its order. Null is the same as `data`.
    ordering INTEGER
) STRICT;
CREATE INDEX snapshots_by_line ON snapshots (line, id);

CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Relative to the lake, or to its storage.
    path TEXT NOT NULL,
    -- The snapshot that added it.
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    -- Its path in a file dataset or a model; null for a part of a table.
    name TEXT,
    schema INTEGER REFERENCES schemas,
    rows INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    digest TEXT NOT NULL,
    -- JSON: for each column by name, [nulls, least, greatest]. Whatever is null is unknown.
    statistics TEXT,
    -- `data`, `deletes`, `tombstones` or `state`. A snapshot's `rows` and `files` count only data.
    role TEXT NOT NULL DEFAULT 'data',
    -- The position deletes that apply to it, which `rows` leaves out. A data file has a row here for each set of them.
    deletes INTEGER REFERENCES files
) STRICT;
CREATE INDEX files_by_snapshot ON files (snapshot);
CREATE INDEX files_by_deletes ON files (deletes) WHERE deletes IS NOT NULL;

-- Snapshot S of a line has the files with added_in <= S < removed_in, in order of position.
CREATE TABLE members (
    line INTEGER NOT NULL,
    removed_in INTEGER NOT NULL,
    file INTEGER NOT NULL REFERENCES files,
    added_in INTEGER NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (line, removed_in, file)
) STRICT, WITHOUT ROWID;
CREATE INDEX members_by_file ON members (file);

CREATE TABLE checkpoints (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    semantic_version INTEGER,
    code TEXT NOT NULL,
    parameters TEXT NOT NULL,
    is_cumulative INTEGER,
    -- The transform's full name.
    author TEXT,
    -- The dataset of each binding, by its name.
    bindings TEXT NOT NULL DEFAULT '{}'
) STRICT;

CREATE TABLE checkpoint_inputs (
    checkpoint INTEGER NOT NULL REFERENCES checkpoints,
    dataset TEXT NOT NULL REFERENCES datasets,
    handle TEXT NOT NULL,
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    is_bound INTEGER NOT NULL,
    PRIMARY KEY (checkpoint, dataset)
) STRICT, WITHOUT ROWID;

CREATE TABLE checkpoint_outputs (
    checkpoint INTEGER NOT NULL REFERENCES checkpoints,
    dataset TEXT NOT NULL REFERENCES datasets,
    snapshot INTEGER REFERENCES snapshots,
    PRIMARY KEY (checkpoint, dataset)
) STRICT, WITHOUT ROWID;

-- Each state that a head has been in. A run that writes nothing moves only the checkpoint.
-- Move 0 stands for all that a vacuum has trimmed.
CREATE TABLE moves (
    id INTEGER PRIMARY KEY,
    previous INTEGER REFERENCES moves,
    -- The state that undoing this one gives. After a rollback it is not the previous one.
    undo INTEGER REFERENCES moves,
    snapshot INTEGER REFERENCES snapshots,
    checkpoint INTEGER REFERENCES checkpoints
) STRICT;

-- All but the trunk.
CREATE TABLE branches (
    name TEXT PRIMARY KEY,
    created_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- A branch has a row only for the datasets that it wrote.
CREATE TABLE heads (
    branch TEXT NOT NULL,
    dataset TEXT NOT NULL REFERENCES datasets,
    move INTEGER NOT NULL REFERENCES moves,
    snapshot INTEGER REFERENCES snapshots,
    checkpoint INTEGER REFERENCES checkpoints,
    -- The trunk's snapshot when the branch first wrote the dataset. Null if it had none, or if the head is kept.
    fork INTEGER REFERENCES snapshots,
    -- The file last loaded from `data/`, or the source last pulled, and the data that it gave.
    seed_file TEXT,
    seed_data INTEGER REFERENCES snapshots,
    PRIMARY KEY (dataset, branch)
) STRICT, WITHOUT ROWID;

-- Each version of Iceberg metadata under `published/<name>/metadata`.
CREATE TABLE publications (
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    -- Where the lake and its data files were, since Iceberg's paths are absolute.
    location TEXT NOT NULL,
    -- When a later version was published, or the table withdrawn.
    retired_at INTEGER,
    PRIMARY KEY (name, version)
) STRICT, WITHOUT ROWID;

-- The content of each imported file, so that appending it again can be noticed.
CREATE TABLE imports (
    digest TEXT NOT NULL,
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    name TEXT,
    PRIMARY KEY (digest, snapshot)
) STRICT, WITHOUT ROWID;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    branch TEXT NOT NULL,
    transform TEXT NOT NULL,
    record TEXT NOT NULL
) STRICT;
CREATE INDEX runs_by_transform ON runs (branch, transform, id);
