package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The statements of a certificate request are written out and scanned by hand, because
// building them and reflection would cost more than the signatures.

const readState = `SELECT revision, revocations, issuer, event_seq, event_link FROM gateway_state`

func (v View) query(text string, args ...any) (*sql.Rows, error) {
	return v.DB.Statement.ConnPool.QueryContext(v.ctx, text, args...)
}

func (v View) queryRow(text string, args ...any) *sql.Row {
	return v.DB.Statement.ConnPool.QueryRowContext(v.ctx, text, args...)
}

func (tx *Tx) exec(text string, args ...any) error {
	_, err := tx.DB.Statement.ConnPool.ExecContext(tx.ctx, text, args...)
	return err
}

// CurrentState returns the state as last committed.
func (v View) CurrentState() (State, error) { return v.state(readState) }

func (v View) state(query string) (s State, err error) {
	err = v.queryRow(query).Scan(&s.Revision, &s.Revocations, &s.Issuer, &s.EventSeq, &s.EventLink)
	return s, err
}

func (tx *Tx) saveState() error {
	counts := map[eventCount]int{}
	for _, count := range tx.counted {
		counts[count]++
	}
	for count, n := range counts {
		if err := tx.exec(`INSERT INTO event_counts VALUES ($1, $2, $3)
			ON CONFLICT (hour, kind) DO UPDATE SET total = event_counts.total + excluded.total`,
			int64(count.hour), count.kind, n); err != nil {
			return err
		}
	}
	s := tx.State
	return tx.exec(`UPDATE gateway_state SET revision = $1, revocations = $2, issuer = $3, event_seq = $4, event_link = $5`,
		s.Revision, s.Revocations, s.Issuer, s.EventSeq, s.EventLink)
}

// Session is a login with its person. Of each, it holds what decides access.
type Session struct {
	Login  Login
	Member Member
	// Revision and Issuer are the State's. Whatever is read after them is still
	// true in a transaction that finds the same Revision.
	Revision int64
	Issuer   string
}

// groupsOfP selects the groups of the person p: those claimed, and SCIM's names and
// external ids. None of them can hold a line break, which is therefore the separator.
const groupsOfP = "(SELECT string_agg(name, '\n') FROM claimed_groups WHERE person_id = p.id) AS claimed, " +
	"(SELECT string_agg(g.name || '\n' || g.external_id, '\n') FROM accounts a JOIN scim_members m ON m.account_id = a.id " +
	"JOIN scim_groups g ON g.id = m.group_id WHERE a.person_id = p.id AND NOT m.removed) AS pushed"

// groupLists are the columns of groupsOfP.
type groupLists struct{ Claimed, Pushed sql.NullString }

func (g groupLists) of(person Person) Member {
	m := Member{Person: person}
	if g.Claimed.Valid {
		m.Groups = strings.Split(g.Claimed.String, "\n")
	}
	if g.Pushed.Valid {
		for group := range slices.Chunk(strings.Split(g.Pushed.String, "\n"), 2) {
			if m.Groups = append(m.Groups, group[0]); group[1] != "" {
				m.GroupIDs = append(m.GroupIDs, group[1])
			}
		}
	}
	slices.Sort(m.Groups)
	slices.Sort(m.GroupIDs)
	m.Groups = slices.Compact(m.Groups)
	return m
}

// Session returns the login with this token hash, live or not, or nil.
func (v View) Session(tokenHash []byte) (*Session, error) {
	s := new(Session)
	l, p := &s.Login, &s.Member.Person
	var groups groupLists
	err := v.queryRow(`SELECT s.revision, s.issuer,
				l.id, l.device_id, l.kind, l.domain, l.expires, l.confirmed, l.next_refresh, l.leased, l.ended, l.end_reason,
				p.id, p.provider, p.subject, p.name, p.email, p.email_verified, p.provisioned, p.deactivated, p.offboarded, `+groupsOfP+`
			FROM logins l JOIN people p ON p.id = l.person_id JOIN gateway_state s ON s.id = 1 WHERE l.token_hash = $1`, tokenHash).Scan(&s.Revision, &s.Issuer,
		&l.ID, &l.DeviceID, (*string)(&l.Kind), &l.Domain, (*int64)(&l.Expires), (*int64)(&l.Confirmed),
		(*int64)(&l.NextRefresh), (*int64)(&l.Leased), (*int64)(&l.Ended), &l.EndReason,
		&p.ID, &p.Provider, &p.Subject, &p.Name, &p.Email, &p.EmailVerified, &p.Provisioned, &p.Deactivated, (*int64)(&p.Offboarded),
		&groups.Claimed, &groups.Pushed)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	l.TokenHash, l.PersonID, l.Provider = tokenHash, p.ID, p.Provider
	s.Member = groups.of(*p)
	s.Member.Unprivileged = l.Kind == LoginPage
	return s, nil
}

func (v View) groups(personID string) (g groupLists, err error) {
	err = v.queryRow(`SELECT `+groupsOfP+` FROM (SELECT CAST($1 AS TEXT) AS id) p`, personID).Scan(&g.Claimed, &g.Pushed)
	return g, err
}

// WithGroups looks up a person's groups.
func (v View) WithGroups(person Person) (Member, error) {
	groups, err := v.groups(person.ID)
	return groups.of(person), err
}

// WithPushedGroups is WithGroups less those that are only claimed, which nothing but a
// login keeps up to date.
func (v View) WithPushedGroups(person Person) (Member, error) {
	groups, err := v.groups(person.ID)
	return groupLists{Pushed: groups.Pushed}.of(person), err
}

// Member returns the person with this ID, and their groups.
func (v View) Member(personID string) (Member, error) {
	var person Person
	if err := v.DB.Where("id = ?", personID).Take(&person).Error; err != nil {
		return Member{}, fmt.Errorf("person %s: %w", personID, err)
	}
	return v.WithGroups(person)
}

// InGroup reports whether the member is in the group with this name or external id.
func (m Member) InGroup(name string) bool {
	_, byName := slices.BinarySearch(m.Groups, name)
	_, byID := slices.BinarySearch(m.GroupIDs, name)
	return byName || byID
}

// Policy is what decides a certificate for a room.
type Policy struct {
	// Identity is the hash of the room's identity key.
	Identity []byte
	// Grants have not been ended, and leave out those for other single people. They
	// lack their ID and history.
	Grants []Grant
	// Joined is whether the person has had a certificate for the room before.
	Joined bool
	// KeysAfter is the SSORoom's, or zero in a `link` room.
	KeysAfter Time
}

// Policy returns a room's policy for a person, or nil if the room is not registered.
func (v View) Policy(room string, person Person) (*Policy, error) {
	rows, err := v.query(`SELECT r.identity, EXISTS (SELECT 1 FROM room_members m WHERE m.person_id = $1 AND m.room = $2) AS joined,
				coalesce((SELECT keys_after FROM sso_rooms WHERE room = $2), 0) AS keys_after,
				g.kind, g.provider, g.name, g.role, g.scope, g.expires
			FROM rooms r JOIN grants g ON g.room = r.name AND g.ended = 0
			WHERE r.name = $2 AND (g.kind IN ('everyone', 'group') OR g.name IN ($1, $3))`, person.ID, room, person.Email)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var p Policy
	for rows.Next() {
		g := Grant{Room: room}
		var scope []byte
		err := rows.Scan(&p.Identity, &p.Joined, (*int64)(&p.KeysAfter), (*string)(&g.Kind), &g.Provider, &g.Name, (*uint8)(&g.Role), &scope, (*int64)(&g.Expires))
		if err == nil {
			err = g.Scope.UnmarshalJSON(scope)
		}
		if err != nil {
			return nil, err
		}
		p.Grants = append(p.Grants, g)
	}
	if err := rows.Err(); err != nil || p.Grants != nil {
		return &p, err
	}
	err = v.queryRow(`SELECT identity, EXISTS (SELECT 1 FROM room_members WHERE person_id = $1 AND room = $2) FROM rooms WHERE name = $2`,
		person.ID, room).Scan(&p.Identity, &p.Joined)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return &p, err
}

type eventCount struct {
	hour Time
	kind string
}

// AddEvent stores an event that package events has chained.
func (tx *Tx) AddEvent(e *Event) error {
	tx.counted = append(tx.counted, eventCount{At(e.At.Time().Truncate(time.Hour)), e.Kind})
	return tx.exec(`INSERT INTO events VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)`,
		e.Seq, int64(e.At), e.Kind, e.ActorID, e.Actor, e.Address, e.PersonID, e.Room, e.Reference, e.Detail, e.Hash)
}

// AddCertificate records a certificate.
func (tx *Tx) AddCertificate(c *Certificate) error {
	access, err := json.Marshal(c.Access)
	if err != nil {
		return err
	}
	return tx.exec(`INSERT INTO certificates VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 0)`,
		c.Seq, c.ID, c.PersonID, c.LoginID, c.Room, c.Issuer, string(access), int64(c.Issued), int64(c.Expires))
}

// Join notes that a person has been in a room.
func (tx *Tx) Join(personID, room string) error {
	return tx.exec(`INSERT INTO room_members VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, personID, room, int64(At(tx.Now)))
}
