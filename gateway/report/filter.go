package report

import (
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/gateway/directory"
	"github.com/lanyard-sso/lanyard/gateway/events"
	"github.com/lanyard-sso/lanyard/gateway/store"
	"github.com/lanyard-sso/lanyard/wire"
)

// Span reads a date in UTC as that whole day, and a time as that moment. It returns
// the first and the last millisecond, or zero times for no text.
func Span(text string) (first, last time.Time, err error) {
	if text = strings.TrimSpace(text); text == "" {
		return first, last, nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day, day.Add(24*time.Hour - time.Millisecond), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment, moment, nil
		}
	}
	return first, last, wire.Errorf(wire.CodeBadRequest, "%.40q is not a date such as 2027-03-31, or a time such as 2027-03-31T09:30:00Z", text)
}

// roomName takes a room's name or its label.
func roomName(v store.View, text string) (string, error) {
	if text == "" || wire.IsCertifiedRoom(text) {
		return text, nil
	}
	rooms, err := store.All[store.Room](store.Search(v.DB, text, "label").Where("lower(label) = lower(?)", store.OneLine(strings.ToValidUTF8(text, ""))).Select("name").Limit(2))
	switch {
	case err != nil:
		return "", err
	case len(rooms) == 0:
		return "", wire.Errorf(wire.CodeNotFound, "no room has the name or label %.80q", text)
	case len(rooms) > 1:
		return "", wire.Errorf(wire.CodeConflict, "several rooms have the label %.80q: give the room's name", text)
	}
	return rooms[0].Name, nil
}

// EventQuery reads the parameters kind, person, room, from, to and before.
func EventQuery(v store.View, people *directory.Service, values url.Values) (q events.Query, err error) {
	q.Kind = events.Kind(strings.TrimSpace(values.Get("kind")))
	if q.Room, err = roomName(v, strings.TrimSpace(values.Get("room"))); err != nil {
		return q, err
	}
	if q.From, _, err = Span(values.Get("from")); err != nil {
		return q, err
	}
	if _, q.Until, err = Span(values.Get("to")); err != nil {
		return q, err
	} else if !q.Until.IsZero() {
		q.Until = q.Until.Add(time.Millisecond)
	}
	if text := values.Get("before"); text != "" {
		if q.Before, err = strconv.ParseInt(text, 10, 64); err != nil {
			return q, wire.Errorf(wire.CodeBadRequest, "before is the number of an event")
		}
	}
	if name := strings.TrimSpace(values.Get("person")); name != "" {
		person, err := people.Resolve(v, name, "")
		q.PersonID = person.ID
		return q, err
	}
	return q, nil
}
