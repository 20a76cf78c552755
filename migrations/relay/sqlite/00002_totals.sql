-- +goose Up
-- What a room's blobs take, so that an upload need not add them up.
ALTER TABLE relay_rooms ADD COLUMN blobs INTEGER NOT NULL DEFAULT 0;
ALTER TABLE relay_rooms ADD COLUMN blob_bytes INTEGER NOT NULL DEFAULT 0;
UPDATE relay_rooms SET blobs = b.number, blob_bytes = b.bytes
    FROM (SELECT room, count(*) AS number, sum(size) AS bytes FROM relay_blobs GROUP BY room) b WHERE b.room = relay_rooms.id;

-- What a room's checkpoints take up to this one, so that the newest tells it.
ALTER TABLE relay_checkpoints RENAME COLUMN size TO stored;
UPDATE relay_checkpoints SET stored = c.total
    FROM (SELECT room, q, sum(stored) OVER (PARTITION BY room ORDER BY q) AS total FROM relay_checkpoints) c
    WHERE c.room = relay_checkpoints.room AND c.q = relay_checkpoints.q;
