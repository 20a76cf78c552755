package bentopeer

import (
	"slices"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// ownKeys are the properties that Bento 1.4 leaves out of a snapshot, as each copy keeps
// its own. Bento opens no file that lacks "format".
var ownKeys = []string{"$schema", "format", "version", "docId", "readonly", "template", "policy", "revisions", "trail"}

func ownProperties(document []byte) jsonv.Value {
	var own jsonv.Object
	for key, value := range jsonv.Value(document).Members() {
		if slices.Contains(ownKeys, key) {
			own.Add(key, value)
		}
	}
	return own.Value()
}

// complete gives a snapshot this copy's own properties, if its editor has left them out.
func complete(snapshot, own jsonv.Value) jsonv.Value {
	if !snapshot.IsObject() || snapshot.Get("format") != "" || own.Get("format") == "" {
		return snapshot
	}
	var whole jsonv.Object
	for key, value := range own.Members() {
		whole.Add(key, value)
	}
	for key, value := range snapshot.Members() {
		if !slices.Contains(ownKeys, key) || own.Get(key) == "" { // Get scans all of own.
			whole.Add(key, value)
		}
	}
	return whole.Value()
}
