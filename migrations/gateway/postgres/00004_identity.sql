-- +goose Up

-- A grant to everyone counts at one provider: that of the room's creator.
UPDATE grants SET provider = coalesce((SELECT p.provider FROM rooms r JOIN people p ON p.id = r.creator_id WHERE r.name = grants.room), '')
    WHERE kind = 'everyone';

-- A SCIM client may look up each of its users by one of these. The expressions are those of scim's jsonColumn.
CREATE INDEX accounts_display_name ON accounts (left(lower(trim(coalesce(json_extract_path_text(nullif(attributes, '')::json, 'displayName'), '') COLLATE "C")), 200));
CREATE INDEX accounts_employee_number ON accounts (left(lower(trim(coalesce(json_extract_path_text(nullif(attributes, '')::json, 'urn:ietf:params:scim:schemas:extension:enterprise:2.0:User', 'employeeNumber'), '') COLLATE "C")), 200));
