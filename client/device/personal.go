package device

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/invite"
	"github.com/lanyard-sso/lanyard/internal/baseurl"
	"github.com/lanyard-sso/lanyard/wire"
)

func isPersonal(collab wire.Collab) bool { return collab.Trust.Anchor.Kind == certs.AnchorPersonal }

// socketPrefix returns the URL of a relay's rooms, less a room's name. It takes the
// relay's URL as a browser or a file would show it.
func socketPrefix(relay string) (string, error) {
	relay = strings.TrimSpace(relay)
	if scheme, rest, _ := strings.Cut(relay, "://"); strings.EqualFold(scheme, "ws") || strings.EqualFold(scheme, "wss") {
		relay = "http" + scheme[len("ws"):] + "://" + rest
	}
	clean, err := baseurl.Clean(relay)
	if err != nil {
		return "", fmt.Errorf("the relay's URL: %w", err)
	}
	if strings.Count(clean, "/") > len("//") {
		clean = strings.TrimSuffix(clean, "/d")
	}
	return "ws" + strings.TrimPrefix(clean, "http") + "/d/", nil
}

func (d *Device) registerPersonal(_ context.Context, kind wire.DocumentKind, options CreateOptions) (wire.Room, wire.Collab, error) {
	if options.Read == wire.ReadSSO || options.Label != "" {
		return wire.Room{}, wire.Collab{}, errors.New("a personal room has no gateway, so it has no label and its read mode is link")
	}
	prefix, err := socketPrefix(options.PersonalRelay)
	if err != nil {
		return wire.Room{}, wire.Collab{}, err
	}
	key, der, err := newKey()
	if err != nil {
		return wire.Room{}, wire.Collab{}, err
	}
	secret := wire.NewSecret()
	spec := wire.Spec{
		Rules: wire.Rules, Anchor: certs.Anchor{Kind: certs.AnchorPersonal, Key: key.Key}, Read: wire.ReadLink,
		Document: kind, Identity: secret.IdentityKey().Hash(), Salt: wire.NewSalt(),
	}
	collab := wire.Collab{V: wire.CollabVersion, Room: prefix + spec.Name(), Key: secret, Trust: wire.Trust{Spec: spec}}
	room := wire.Room{Name: spec.Name(), URL: collab.Room, Spec: spec, Access: certs.Access{Role: certs.Owner, Scope: certs.Whole()}, Created: time.Now()}
	return room, collab, writeState(filepath.Join(d.roomDir(collab), ownerKeyFile), der)
}

const ownerKeyFile = "owner-key"

// personalOwner is the owner of a personal room, with their records of it. Each record
// is a file of its own, so processes need no lock.
type personalOwner struct {
	invite.Owner
	dir string
}

func (d *Device) ownerOf(collab wire.Collab) (*personalOwner, error) {
	if !isPersonal(collab) || collab.Invite != nil {
		return nil, errors.New("the file is not the owner's copy of a personal room")
	}
	o := &personalOwner{Collab: collab, dir: d.roomDir(collab)}
	der, err := os.ReadFile(filepath.Join(o.dir, ownerKeyFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("this is the owner's own file of a personal room, and this device lacks the owner key: " +
			"ask the owner for a copy made with `lanyard room share`")
	}
	if err == nil {
		o.Key, err = certs.ParsePrivateKey(der)
	}
	if err != nil {
		return nil, fmt.Errorf("the room's owner key: %w", err)
	}
	o.Name, err = d.claimedName(collab)
	return o, err
}

type record[T any] struct {
	V     int `json:"v"`
	Value T   `json:"value"`
}

func writeRecord[T any](path string, value T) error {
	data, err := json.Marshal(record[T]{1, value})
	if err != nil {
		return err
	}
	return writeState(path, data)
}

func readRecords[T any](dir, pattern string) (values []T, err error) {
	names, err := fs.Glob(os.DirFS(dir), pattern)
	for _, name := range names {
		var r record[T]
		path := filepath.Join(dir, name)
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if json.Unmarshal(data, &r) != nil || r.V != 1 {
			return nil, fmt.Errorf("%s is damaged, or from a newer version of Lanyard", path)
		}
		values = append(values, r.Value)
	}
	return values, err
}

func (o *personalOwner) saveInvite(i wire.Invite) error {
	return writeRecord(filepath.Join(o.dir, "invites", i.ID+".json"), i)
}

func (o *personalOwner) invites() ([]wire.Invite, error) {
	invites, err := readRecords[wire.Invite](o.dir, "invites/*.json")
	slices.SortFunc(invites, func(a, b wire.Invite) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.ID, b.ID)) })
	return invites, err
}

func (o *personalOwner) issue(terms wire.InviteTerms, key certs.PublicKey) (wire.IssuedInvite, error) {
	issued, err := o.Invite(terms, key, time.Now())
	if err != nil {
		return issued, err
	}
	return issued, o.saveInvite(issued.Invite)
}

// end records that an invite is revoked. publish tells the relay.
func (o *personalOwner) end(i wire.Invite, reason string) (wire.Invite, error) {
	if !i.Revoked.IsZero() {
		return i, nil
	}
	i.Revoked, i.Reason = time.Now().UTC(), reason
	return i, o.saveInvite(i)
}

// DeviceID is the name by which the owner of a personal room removes a guest's device.
// It is empty for anyone but a guest.
func DeviceID(person client.Person) string {
	var fingerprint certs.Hash
	if person.InvitedBy == nil || fingerprint.UnmarshalText([]byte(person.Who)) != nil {
		return ""
	}
	return hex.EncodeToString(fingerprint[:10])
}

// remove records that a guest's device is revoked, and returns who that is.
func (o *personalOwner) remove(room *client.Room, id string) (client.Person, error) {
	for _, member := range room.Members() {
		if person := room.Person(member); id != "" && DeviceID(person) == id {
			link, _ := member.Grant.Invite()
			revocation := certs.Revocation{Name: member.Grant.Key.String(), Until: link.Expires.Unix()}
			return person, writeRecord(filepath.Join(o.dir, "removed", id+".json"), revocation)
		}
	}
	return client.Person{}, fmt.Errorf("no shared copy or guest's device has the id %.40q: see `lanyard room shares` and `lanyard people`", id)
}

// publish hands the relay all that the owner has revoked.
func (o *personalOwner) publish(ctx context.Context, room *client.Room) error {
	revoked, err := readRecords[certs.Revocation](o.dir, "removed/*.json")
	if err != nil {
		return err
	}
	invites, err := o.invites()
	for _, i := range invites {
		if !i.Revoked.IsZero() {
			revoked = append(revoked, certs.Revocation{Name: i.ID, Until: i.Expires.Unix()})
		}
	}
	if err != nil || len(revoked) == 0 {
		return err
	}
	list, err := o.Revocations(revoked, time.Now())
	if err != nil {
		return err
	}
	return room.Revoke(ctx, list)
}

func (o *personalOwner) moved() (wire.Rotation, bool) {
	moves, _ := readRecords[wire.Rotation](o.dir, "moved") // It only words an error.
	if len(moves) == 0 {
		return wire.Rotation{}, false
	}
	return moves[0], true
}
