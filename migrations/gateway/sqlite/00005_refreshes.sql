-- +goose Up

-- A timer finds the refreshes that a gateway began and never finished.
CREATE INDEX logins_leased ON logins (leased) WHERE leased <> 0 AND ended = 0;
