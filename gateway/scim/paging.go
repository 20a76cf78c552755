package scim

import (
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/lanyard-sso/lanyard/gateway/store"
)

// SCIM pages by number, and to count and skip rows for each page would make a whole
// listing quadratic. So a gateway remembers where each listing stands, and its next
// page goes on from that row. Rows that are deleted meanwhile then hide no others.

// listing is the rows that one provider's filter selects in one table.
type listing struct{ provider, table, filter string }

// position is a row's place in a list, which is oldest first.
type position struct {
	created store.Time
	id      string
}

// bookmark is the last row that a listing has served.
type bookmark struct {
	position
	// served counts the rows up to here, and total all of them.
	served, total int
	at            time.Time
}

type bookmarks struct {
	mu   sync.Mutex
	last map[listing]bookmark
}

// before returns the listing's bookmark, if it is recent and no later than offset.
func (b *bookmarks) before(l listing, offset int, now time.Time) (bookmark, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	mark, found := b.last[l]
	if !found || mark.served > offset || now.Sub(mark.at) > bookmarkLife {
		return bookmark{}, false
	}
	return mark, true
}

func (b *bookmarks) set(l listing, mark bookmark) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.last == nil || len(b.last) >= maxBookmarks {
		b.last = map[listing]bookmark{}
	}
	b.last[l] = mark
}

// query asks for a page of the resources that meet a condition, which is nil for all.
type query struct {
	where  *condition
	filter string
	store.Page
}

// findPage returns a page of the provider's rows in a table, and how many there are.
func findPage[Row any](c *call, t table, q query, positionOf func(Row) position) ([]Row, int, error) {
	v, l, limit := c.view(), listing{c.provider, t.name, q.filter}, min(max(q.Limit, 0), maxPage)
	mark, resumed := c.bookmarks.before(l, q.Offset, v.Now)
	all, err := t.selection(v, c.provider, q.where, resumed)
	if err != nil {
		return nil, 0, err
	}
	all = all.Session(new(gorm.Session))
	var rows []Row
	if limit > 0 {
		rest := all
		if resumed {
			rest = all.Where("(created, id) > (?, ?)", mark.created, mark.id)
		}
		// One row more tells whether this page is the last.
		if rows, err = store.All[Row](rest.Order("created, id").Offset(q.Offset - mark.served).Limit(limit + 1)); err != nil {
			return nil, 0, err
		}
	}
	seen, more := q.Offset+len(rows), len(rows) > limit
	if !more && (len(rows) > 0 || q.Offset == 0 && limit > 0) {
		return rows, seen, nil
	}
	total := int64(mark.total)
	if !resumed || !more {
		if err := all.Count(&total).Error; err != nil || !more {
			return nil, int(total), err
		}
	}
	mark = bookmark{positionOf(rows[limit-1]), q.Offset + limit, max(int(total), seen), v.Now}
	c.bookmarks.set(l, mark)
	return rows[:limit], mark.total, nil
}
