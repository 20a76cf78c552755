package engine

import (
	"errors"
	"testing"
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
