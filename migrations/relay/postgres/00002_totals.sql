-- +goose Up
-- What a room's blobs take, so that an upload need not add them up.
ALTER TABLE relay_rooms ADD COLUMN blobs BIGINT NOT NULL DEFAULT 0;
ALTER TABLE relay_rooms ADD COLUMN blob_bytes BIGINT NOT NULL DEFAULT 0;
UPDATE relay_rooms SET blobs = b.number, blob_bytes = b.bytes
    FROM (SELECT room, count(*) AS number, sum(size) AS bytes FROM relay_blobs GROUP BY room) b WHERE b.room = relay_rooms.id;

-- What a room's checkpoints take up to this one, so that the newest tells it.
ALTER TABLE relay_checkpoints RENAME COLUMN size TO stored;
UPDATE relay_checkpoints SET stored = c.total
    FROM (SELECT room, q, sum(stored) OVER (PARTITION BY room ORDER BY q) AS total FROM relay_checkpoints) c
    WHERE c.room = relay_checkpoints.room AND c.q = relay_checkpoints.q;

-- An append now names the head that it follows, which rules out gaps and forks. It
-- cannot see a snapshot that commits while it runs, and this trigger can.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION relay_refuse_gap() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM added WHERE chain IS NULL AND
        (SELECT 1 FROM relay_checkpoints c WHERE c.room = added.room AND c.q > added.q LIMIT 1) IS NOT NULL) THEN
        RAISE 'a snapshot has replaced the place of an entry';
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd
