package gatewaytest

import (
	"fmt"
	"strings"

	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/internal/sqldb"
)

// FillTo adds a large organisation, for benchmarks: provisioned people p0… with the
// accounts a0…, a login and a live certificate each; a tenth as many SCIM groups g0…,
// of which g0 holds everybody; a fifth as many rooms; and events, which are outside
// the chain and so do not verify. It writes rows directly, to be quick.
func (s *Server) FillTo(people, events int) {
	s.t.Helper()
	const room = `'o' || substr('000000000000000000000000000000000000000000' || (i % ROOMS), length('' || (i % ROOMS)) + 1) || 'A'`
	now := store.At(s.Clock.Now())
	values := strings.NewReplacer("ROOM", strings.ReplaceAll(room, "ROOMS", fmt.Sprint(people/5)), "NOW", fmt.Sprint(now),
		"PEOPLE", fmt.Sprint(people), "GROUPS", fmt.Sprint(people/10-1))
	s.must(s.Store.Write(s.t.Context(), func(tx *store.Tx) error {
		first := tx.State.EventSeq + 1
		tx.State.EventSeq += int64(max(events, people))
		for _, insert := range []struct {
			table  string
			rows   int
			values string
		}{
			{"people", people, `'p' || i, 'corp', 's' || i, 's' || i, '', 'Person ' || i, 'p' || i || '@corp.example', TRUE, TRUE, FALSE, 0, NOW, NOW`},
			{"accounts", people, `'a' || i, 'corp', 'p' || i, 'u' || i, 'u' || i, 's' || i, '', 'p' || i || '@corp.example', TRUE, FALSE, '{}', NOW - i, NOW`},
			{"scim_groups", people / 10, `'g' || i, 'corp', 'g' || i, 'g' || i, 'x' || i, NOW - i, NOW`},
			{"scim_members", people, `'g0', 'a' || i, FALSE`},
			{"scim_members", people, `'g' || (1 + i % GROUPS), 'a' || i, FALSE`},
			{"claimed_groups", people, `'p' || i, 'corp', 'team' || (i % 500)`},
			{"logins", people, `'l' || i, NULL, 'p' || i, 'corp', '', 'client', '', '', 's' || i, 'sid' || i, NOW, NOW + 86400000, NOW, 0, 0, 0, '', NULL, '{}'`},
			{"rooms", people / 5, `ROOM, '{}', '', 'Room ' || i, 'p' || i, NOW - i`},
			{"grants", people / 5, `'owner' || i, ROOM, 'person', '', 'p' || i, 4, '"*"', 0, NOW, '', 0, ''`},
			{"grants", people / 5, `'everyone' || i, ROOM, 'everyone', 'corp', '', 3, '"*"', 0, NOW, '', 0, ''`},
			{"room_members", people, `'p' || i, ROOM, NOW`},
			{"certificates", people, fmt.Sprintf(`%d + i, 'c' || i, 'p' || i, 'l' || i, ROOM, '', '{"role":"writer"}', NOW, NOW + 600000, 0`, first)},
			{"events", events, fmt.Sprintf(`%d + i, NOW - %d + i, 'certificate.issued', '', '', '', 'p' || (i %% PEOPLE), ROOM, '', '{}', ''`, first, events)},
		} {
			text := fmt.Sprintf("WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %[1]d) INSERT INTO %[2]s SELECT %[3]s FROM n WHERE i < %[1]d",
				insert.rows, insert.table, values.Replace(insert.values))
			if err := tx.DB.Exec(text).Error; err != nil {
				return fmt.Errorf("fill %s: %w", insert.table, err)
			}
		}
		if s.Config.DB.Dialect == sqldb.Postgres {
			return tx.DB.Exec("ANALYZE").Error // as autovacuum would, within a minute
		}
		return nil
	}))
}
