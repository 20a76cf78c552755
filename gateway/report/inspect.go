package report

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/trust"
	"github.com/lanyard-sso/lanyard/wire"
)

// Inspection is a chain taken apart, with the verifier's verdict.
type Inspection struct {
	Valid bool `json:"valid"`
	// Problem is why the chain is not valid.
	Problem string          `json:"problem,omitempty"`
	At      time.Time       `json:"at"`
	Room    string          `json:"room,omitempty"`
	Links   []InspectedLink `json:"links"`
	// PersonID is the holder of a certificate that this gateway still has on record.
	PersonID string `json:"person,omitempty"`
}

// InspectedLink is what a link says of itself, whoever signed it.
type InspectedLink struct {
	// Problem is set, and nothing else, if the link cannot be read.
	Problem   string     `json:"problem,omitempty"`
	Type      certs.Type `json:"type,omitempty"`
	ID        string     `json:"id,omitempty"`
	Room      string     `json:"room,omitempty"`
	Key       string     `json:"key_fingerprint,omitempty"`
	Access    string     `json:"access,omitempty"`
	NotBefore time.Time  `json:"not_before,omitzero"`
	Expires   time.Time  `json:"expires,omitzero"`
	// SealedBytes is the size of the identity, which only the room's members can open.
	SealedBytes int  `json:"sealed_bytes,omitempty"`
	Revoked     bool `json:"revoked,omitempty"`
}

// Inspect judges a chain as a relay would at a time, or now if that is zero, except
// that it knows only the revocations in force now. The chain may be wrapped over
// lines, in quotes, or inside the JSON that the API answers with.
func (s *Service) Inspect(v store.View, pasted string, at time.Time) (Inspection, error) {
	chain := chainIn(pasted)
	if chain == "" || len(chain) > certs.MaxChainBytes {
		return Inspection{}, wire.Errorf(wire.CodeBadRequest, "paste one chain of at most %d KiB: links joined by ~", certs.MaxChainBytes>>10)
	}
	result := Inspection{At: cmp.Or(at, v.Now)}
	revoked := false
	for _, text := range chain.Split(maxShownLinks) {
		link, err := inspectLink(v, text)
		if err != nil {
			return result, err
		}
		result.Links, result.Room, revoked = append(result.Links, link), cmp.Or(link.Room, result.Room), revoked || link.Revoked
	}
	grant, refusal := trust.Verify(s.c.Keys.Anchor(), result.Room, chain, result.At)
	if refusal != nil {
		result.Problem = refusal.Error()
		return result, nil //nolint:nilerr // the refusal is the verdict
	}
	if result.Valid = !revoked; revoked {
		result.Problem = "the signatures hold, but a link has been revoked"
	}
	record, err := store.First[store.Certificate](v.DB.Where("room = ? AND id = ?", result.Room, grant.ID))
	if record != nil {
		result.PersonID = record.PersonID
	}
	return result, err
}

var chainMember = regexp.MustCompile(`(?i)"chain":"([^"]*)"`)

// chainIn does not decode JSON: a paste is often only part of it, or has more around it.
func chainIn(pasted string) certs.Chain {
	pasted = strings.Join(strings.Fields(pasted), "")
	if found := chainMember.FindStringSubmatch(pasted); found != nil {
		return certs.Chain(found[1])
	}
	if strings.Contains(pasted, "{") {
		return ""
	}
	return certs.Chain(strings.Trim(pasted, "\ufeff\"'`,"))
}

func inspectLink(v store.View, text string) (InspectedLink, error) {
	link, unreadable := certs.ParseUnverified(text)
	if unreadable != nil {
		return InspectedLink{Problem: unreadable.Error()}, nil //nolint:nilerr // that it cannot be read is the finding
	}
	names := []string{link.Key.String()}
	if store.IsText(link.ID, len(link.ID)) {
		names = append(names, link.ID)
	}
	entry, err := store.First[store.Revocation](v.DB.Where("name IN ?", names))
	return InspectedLink{
		Type: link.Type, ID: link.ID, Room: link.Room, Key: link.Key.Fingerprint().String(), Access: link.Access.String(),
		NotBefore: link.NotBefore, Expires: link.Expires, SealedBytes: len(link.Payload), Revoked: entry != nil,
	}, err
}
