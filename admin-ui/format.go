package adminui

import (
	"cmp"
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/gateway/idp"
	"github.com/lanyard-sso/lanyard/gateway/store"
)

// emptyState and copyable are the arguments of the shared parts of those names.
type (
	emptyState struct{ Icon, Title, Text string }
	copyable   struct{ Label, Value string }
)

func (con *Console) functions() template.FuncMap {
	return template.FuncMap{
		"root":  func() string { return con.subPath },
		"admin": func() string { return con.subPath + adminArea },
		"asset": func(name string) string {
			return con.subPath + adminArea + "/static/" + name + "?v=" + assetVersions[name]
		},
		"ago":  func(t time.Time) string { return relative(t, con.g.Config.Now()) },
		"past": func(t time.Time) bool { return !t.IsZero() && !t.After(con.g.Config.Now()) },

		"exact": exact, "number": number, "count": count, "initials": initials, "roomTitle": roomTitle,
		"capital": capital, "sentence": sentence, "scope": scopeText, "join": strings.Join,
		"iso":        func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
		"span":       func(d idp.Duration) string { return span(time.Duration(d)) },
		"short":      func(id string) string { return id[:min(len(id), 12)] },
		"emptyState": func(icon, title, text string) emptyState { return emptyState{icon, title, text} },
		"copyable":   func(label, value string) copyable { return copyable{label, value} },
	}
}

func exact(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") }

func relative(t, now time.Time) string {
	switch d := now.Sub(t); {
	case d >= 0 && d < time.Minute:
		return "just now"
	case d > 0:
		return span(d) + " ago"
	default:
		return "in " + span(d.Abs())
	}
}

// span words a duration in the largest unit of which it has at least two.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	for _, unit := range []struct {
		size, from time.Duration
		name       string
	}{{365 * day, 700 * day, "year"}, {30 * day, 100 * day, "month"}, {day, 2 * day, "day"}, {time.Hour, 2 * time.Hour, "hour"}, {time.Minute, time.Minute, "minute"}} {
		if d >= unit.from {
			return count(int(d.Round(unit.size)/unit.size), unit.name)
		}
	}
	return count(int(d.Round(time.Second)/time.Second), "second")
}

func number(n int) string { return humanize.Comma(int64(n)) }

func count(n int, noun string) string {
	return number(n) + " " + english.PluralWord(n, noun, map[string]string{"person": "people"}[noun])
}

func capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// sentence turns an error's message into a sentence.
func sentence(text string) string { return capital(strings.TrimSuffix(text, ".")) + "." }

func initials(name string) string {
	var letters []rune
	for _, word := range strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		first, _ := utf8.DecodeRuneInString(word)
		letters = append(letters[:min(len(letters), 1)], unicode.ToUpper(first))
	}
	return string(letters)
}

func personName(p store.Person) string { return cmp.Or(p.Name, p.Email, p.ID) }

func roomTitle(room store.Room) string {
	return cmp.Or(room.Label, fmt.Sprintf("Room %.10s", room.Name))
}

func scopeText(scope certs.Scope) string {
	if scope.IsWhole() {
		return "Whole document"
	}
	return strings.Join(scope.Names(), ", ")
}

// splitList reads a list that was typed with the given separators, or pasted in lines.
func splitList(text, separators string) (items []string) {
	for _, item := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(separators+"\r\n\ufeff", r) }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
