-- Format 1 calls every snapshot that keeps the rows a `compact`. Once a vacuum has taken the files,
-- a reorder cannot be told from a repair, and keeps that name.
UPDATE snapshots AS child SET operation = (
    SELECT CASE
        WHEN (SELECT definition -> 'keys' FROM schemas WHERE id = child.schema)
            IS NOT (SELECT definition -> 'keys' FROM schemas WHERE id = parent.schema) THEN 'rekey'
        WHEN child.expired_at IS NOT NULL OR parent.expired_at IS NOT NULL THEN 'compact'
        WHEN EXISTS (
            SELECT digest FROM files WHERE snapshot = child.id
            EXCEPT
            SELECT digest FROM members JOIN files ON files.id = file
            WHERE members.line = parent.line AND added_in <= parent.id AND parent.id < removed_in
        ) THEN 'reorder'
        ELSE 'repair'
    END
    FROM snapshots AS parent WHERE parent.id = child.parent
)
WHERE operation = 'compact' AND author <> 'compact';

UPDATE snapshots SET operation = 'replace_where' WHERE operation = 'delete' AND kind = 'table' AND added_rows > 0;
ALTER TABLE snapshots ADD COLUMN ordering INTEGER;
ALTER TABLE imports ADD COLUMN name TEXT;

ALTER TABLE checkpoints ADD COLUMN author TEXT;
ALTER TABLE checkpoints ADD COLUMN bindings TEXT NOT NULL DEFAULT '{}';
-- Format 1 has one digest for all the parameters, and does not notice every way of reading `added`.
UPDATE checkpoints SET
    parameters = '{}',
    is_cumulative = coalesce(is_cumulative, iif(semantic_version IS NULL, NULL, 1)),
    author = (
        SELECT author FROM checkpoint_outputs JOIN snapshots ON snapshots.id = snapshot
        WHERE checkpoint = checkpoints.id AND author LIKE '%::%' ORDER BY snapshot DESC LIMIT 1
    );

ALTER TABLE files ADD COLUMN role TEXT NOT NULL DEFAULT 'data';
ALTER TABLE files ADD COLUMN deletes INTEGER REFERENCES files;
CREATE INDEX files_by_deletes ON files (deletes) WHERE deletes IS NOT NULL;
