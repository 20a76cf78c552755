-- +goose Up

-- A grant to everyone counts at one provider: that of the room's creator.
UPDATE grants SET provider = coalesce((SELECT p.provider FROM rooms r JOIN people p ON p.id = r.creator_id WHERE r.name = grants.room), '')
    WHERE kind = 'everyone';

-- A SCIM client may look up each of its users by one of these. The expressions are those of scim's jsonColumn.
CREATE INDEX accounts_display_name ON accounts (lower(trim(coalesce(json_extract(nullif(attributes, ''), '$."displayName"'), ''))));
CREATE INDEX accounts_employee_number ON accounts (lower(trim(coalesce(json_extract(nullif(attributes, ''), '$."urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"."employeeNumber"'), ''))));
