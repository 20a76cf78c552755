package engine

import (
	"errors"
	"strconv"
	"testing"

	"github.com/lanyard-sso/lanyard/replica/audit"
)

type emptyDatabase struct{ Database }

func (emptyDatabase) Scan(string, func(string, []byte) bool) error { return nil }

type lockingHost struct {
	Host
	held map[string]bool
}

func (h lockingHost) TryLock(name string) (release func(), err error) {
	if !h.held[name] {
		h.held[name], release = true, func() {}
	}
	return release, nil
}

func TestTabsPastTheirLimit(t *testing.T) {
	r := &room{db: emptyDatabase{}, engine: &Engine{host: lockingHost{held: map[string]bool{}}}}
	_, free, _ := surveySlots(r.db, r.name)
	for tab := 1; tab <= 33; tab++ {
		if _, err := r.takeSlot(free); errors.Is(err, errSlotsTaken) != (tab == 33) {
			t.Errorf("tab %d: %v", tab, err)
		}
	}
}

func TestAHistoryPastItsLimit(t *testing.T) {
	h, err := historyOf(func(config audit.Config) (_ *audit.Summary, err error) {
		for i := range 2003 {
			err = errors.Join(err, config.Record(&audit.Record{Target: strconv.Itoa(i)}))
		}
		return new(audit.Summary), err
	})
	if err != nil || len(h.Changes) != 2000 || h.Older != 3 || h.Changes[0].Target != "2002" {
		t.Errorf("%d changes and %d older ones: %v", len(h.Changes), h.Older, err)
	}
}
