package bento

import (
	"encoding/json"
	"hash/crc32"
	"reflect"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/bentopeer"
	"github.com/lanyard-sso/lanyard/internal/mustjson"
)

var colors = [...]string{"#E59866", "#5DADE2", "#58D68D", "#D4AC0D", "#AF7AC5", "#48C9B0", "#EC7063", "#85929E"}

// showPeople sends, as Bento peers, the colleagues whose presence has changed, or everyone.
func (t *tab) showPeople(everyone bool) {
	peers := map[string]bentopeer.Presence{}
	for _, person := range t.room.People() {
		if !person.Online || person.You {
			continue
		}
		actor, presence := "0"+person.Who, presenceOf(person)
		if peers[actor] = presence; everyone || !reflect.DeepEqual(presence, t.peers[actor]) {
			t.send(bentopeer.Frame{Type: bentopeer.Here, Actor: actor, Presence: &presence})
		}
	}
	for actor := range t.peers {
		if _, stays := peers[actor]; !stays {
			t.send(bentopeer.Frame{Type: bentopeer.Bye, Actor: actor})
		}
	}
	t.peers = peers
}

// showPlace tells the room where the user is. What they are typing in is softly locked.
func (t *tab) showPlace(place bentopeer.Place) {
	var locks []client.Lock
	if place.Editing != "" {
		locks = append(locks, client.Lock{Slide: place.Slide, Element: place.Editing})
	}
	if state, err := client.WithLocks(mustjson.Encode(place), locks...); err == nil {
		_ = t.room.SetPresence(state) // too large a selection is not shown
	}
}

// presenceOf takes only the place from what a member says of themselves.
func presenceOf(person client.Person) bentopeer.Presence {
	// A claimed name can end in a tick too, so its mark goes in front.
	presence := bentopeer.Presence{Name: "Unverified: " + person.Name, Role: "viewer"}
	if person.Verified {
		presence.Name = person.Name + " ✓"
	}
	presence.Color = colors[crc32.ChecksumIEEE([]byte(person.Who))%uint32(len(colors))]
	switch person.Role {
	case certs.Owner:
		presence.Role = "owner"
	case certs.Writer:
		presence.Role = "editor"
	}
	for _, state := range person.Presence {
		var place bentopeer.Place
		if json.Unmarshal(state, &place) == nil && place.Slide > presence.Slide {
			presence.Place = place // Of several devices, the same one each time.
		}
	}
	if presence.Selection == nil {
		presence.Selection = []string{}
	}
	return presence
}
