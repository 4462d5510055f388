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
