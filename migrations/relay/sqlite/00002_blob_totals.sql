-- +goose Up
-- What a room's blobs take, so that an upload need not add them up.
ALTER TABLE relay_rooms ADD COLUMN blobs INTEGER NOT NULL DEFAULT 0;
ALTER TABLE relay_rooms ADD COLUMN blob_bytes INTEGER NOT NULL DEFAULT 0;
UPDATE relay_rooms SET blobs = b.number, blob_bytes = b.bytes
    FROM (SELECT room, count(*) AS number, sum(size) AS bytes FROM relay_blobs GROUP BY room) b WHERE b.room = relay_rooms.id;

-- A checkpoint's row has a page to itself. A room's state reads this instead.
CREATE INDEX relay_checkpoints_totals ON relay_checkpoints (room, q, t, ciphertext, size);
