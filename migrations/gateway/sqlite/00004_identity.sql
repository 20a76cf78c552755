-- +goose Up

-- A grant to everyone counts at one provider: that of the room's creator, whoever has moved it since.
WITH RECURSIVE origins (room, provider) AS (
    SELECT r.name, p.provider FROM rooms r JOIN people p ON p.id = r.creator_id WHERE r.name NOT IN (SELECT successor FROM rotations)
    UNION ALL SELECT r.successor, o.provider FROM origins o JOIN rotations r ON r.room = o.room)
UPDATE grants SET provider = o.provider FROM origins o WHERE o.room = grants.room AND grants.kind = 'everyone';
CREATE INDEX rotations_successor ON rotations (successor);

-- A SCIM client may look up each of its users by one of these. The expressions are those of scim's jsonColumn.
CREATE INDEX accounts_display_name ON accounts (lower(trim(coalesce(json_extract(nullif(attributes, ''), '$."displayName"'), ''))));
CREATE INDEX accounts_employee_number ON accounts (lower(trim(coalesce(json_extract(nullif(attributes, ''), '$."urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"."employeeNumber"'), ''))));
