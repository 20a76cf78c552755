package scim_test

import (
	"fmt"
	"net/url"
	"slices"
	"testing"
	"time"
)

func TestAListingMissesNobody(t *testing.T) {
	onEach(t, func(t *testing.T, c client) {
		for _, filter := range []string{"", `emails.value ew "@corp.example" and title eq "staff"`} {
			var ids []string
			add := func() {
				c.Clock.Advance(time.Millisecond)
				ids = append(ids, c.create("/Users", fmt.Sprintf(`{"userName":"u%d","title":"Staff","emails":["u%[1]d@corp.example"]}`, len(ids))))
			}
			page := func(start, total int, want ...string) {
				t.Helper()
				r := c.get(fmt.Sprintf("/Users?count=2&startIndex=%d&filter=%s", start, url.QueryEscape(filter)))
				r.has(t, fmt.Sprintf(`{"totalResults":%d,"startIndex":%d}`, total, start))
				if got := r.each("Resources", "id"); !slices.Equal(got, want) {
					t.Errorf("from %d: got %q, want %q of %q", start, got, want, ids)
				}
			}
			for range 6 {
				add()
			}
			page(1, 6, ids[0], ids[1])
			page(4, 6, ids[3], ids[4]) // as when another gateway has served the rows between
			page(2, 6, ids[1], ids[2])
			page(9, 6)

			page(1, 6, ids[0], ids[1])
			c.want(204, "DELETE", "/Users/"+ids[0], "")
			add()
			page(3, 6, ids[2], ids[3])
			page(5, 7, ids[4], ids[5])
			page(7, 7, ids[6])

			page(1, 6, ids[1], ids[2])
			c.want(204, "DELETE", "/Users/"+ids[1], "")
			c.Clock.Advance(2 * time.Minute)
			page(3, 5, ids[4], ids[5])
			for _, id := range ids[2:] {
				c.want(204, "DELETE", "/Users/"+id, "")
			}
		}
	})
}
