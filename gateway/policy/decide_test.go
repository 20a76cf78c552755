package policy

import (
	"math/rand/v2"
	"testing"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

// Each slide gets the best of the grants on it, and Until is the first moment with less.
func TestDecideAddsGrantsUp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	member := store.Member{Provider: "corp", Groups: []string{"a"}}
	scopes := []certs.Scope{certs.Whole(), certs.Only("s1"), certs.Only("s2"), certs.Only("s1", "s2")}
	for range 3000 {
		grants := make([]store.Grant, random.IntN(6))
		for i := range grants {
			g := store.Grant{Kind: store.GrantGroup, Provider: "corp", Name: []string{"a", "b"}[random.IntN(2)], Scope: certs.Whole()}
			if g.Role, g.Expires = certs.Role(1+random.IntN(4)), store.Time(random.IntN(5)); g.Role == certs.Commenter || g.Role == certs.Writer {
				g.Scope = scopes[random.IntN(len(scopes))]
			}
			grants[i] = g
		}
		d := Decide(member, grants, store.Time(1).Time())
		for _, slide := range []string{"s1", "s2", "s3"} {
			best := certs.None
			for _, g := range grants {
				if g.Name == "a" && g.Expires != 1 && g.Scope.Has(slide) {
					best = max(best, g.Role)
				}
			}
			if d.Access.Writes().Has(slide) != (best >= certs.Writer) || d.Access.Comments().Has(slide) != (best >= certs.Commenter) {
				t.Fatalf("%+v gave %v, but the best on %s is %v", grants, d.Access, slide, best)
			}
		}
		var narrows store.Time
		for at := store.Time(5); at > 1; at-- {
			if !d.Access.Within(Decide(member, grants, at.Time()).Access) {
				narrows = at
			}
		}
		if store.At(d.Until) != narrows {
			t.Fatalf("%+v: Until = %d, want %d", grants, store.At(d.Until), narrows)
		}
	}
}

func FuzzSelector(f *testing.F) {
	for _, seed := range []string{"group:it", "corp:user:Kim@corp.example", "group:a:b", "person:x", "::"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g, err := Selector(text).grant()
		if err == nil && (g.Name == "" || g.Kind == store.GrantEveryone || names(g, store.Member{})) {
			t.Errorf("%q names a person with no attributes: %+v", text, g)
		}
	})
}
