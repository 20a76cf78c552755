package review

import (
	"encoding/base32"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/internal/transcript"
)

// Replacement is what a suggestion would do: put New in place of Old, which occurs
// once in a text. Both are plain text, never markup.
type Replacement struct {
	Place
	Old string `json:"old"`
	New string `json:"new"`
}

// State is how a suggestion stands.
type State string

// The states. Whoever may comment can close a thread, so only the text itself shows
// for certain what was accepted.
const (
	Open     State = "open"
	Outdated State = "outdated" // open, but the text has moved on
	Accepted State = "accepted"
	Rejected State = "rejected"
	Closed   State = "closed" // resolved with no decision
)

// Suggestion is a thread that proposes a Replacement.
type Suggestion struct {
	// ID is the thread's, and is a hash of the replacement. So a suggestion cannot be
	// changed between being listed and being accepted.
	ID     string    `json:"id"`
	Author string    `json:"author"`
	At     time.Time `json:"at,omitzero"`
	Replacement
	Note  string `json:"note,omitempty"`
	State State  `json:"state"`
	// DecidedBy is the author of the reply that accepted or rejected it.
	DecidedBy string `json:"decided_by,omitempty"`

	thread Thread
	around surroundings
}

// ErrMovedOn means that the text is no longer what a suggestion was made for.
var ErrMovedOn = errors.New("the text has changed since the suggestion was made")

const (
	suggestionKey = "suggestion"
	decisionKey   = "decision"
)

// wording is how the thread's text shows the replacement, to editors that know
// nothing of suggestions.
func (r Replacement) wording() string {
	return fmt.Sprintf("Suggestion: replace %q with %q.", r.Old, r.New)
}

// cutWording is strings.Cut around the wording. It reads the quotes instead of making
// them again, as which characters %q escapes differs between releases of Go.
func (r Replacement) cutWording(text string) (before, after string, found bool) {
	before, after, found = strings.Cut(text, "Suggestion: replace ")
	for _, part := range [...][2]string{{r.Old, " with "}, {r.New, "."}} {
		quoted, _ := strconv.QuotedPrefix(after)
		value, err := strconv.Unquote(quoted)
		hides := strings.ContainsFunc(quoted, func(c rune) bool { return unicode.Is(unicode.Cf, c) })
		rest, follows := strings.CutPrefix(after[len(quoted):], part[1])
		after, found = rest, found && follows && err == nil && value == part[0] && !hides
	}
	return before, after, found
}

func (r Replacement) id(at string) string {
	sum := transcript.Sum("lanyard suggestion v1", []byte(r.Slide), []byte(r.Element), []byte(r.Old), []byte(r.New), []byte(at))
	return "s" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:15]))
}

func (r Replacement) check() error {
	unprintable := func(c rune) bool { return unicode.IsControl(c) || unicode.Is(unicode.Bidi_Control, c) }
	switch both := r.Old + " " + r.New; {
	case r.Old == "":
		return errors.New("a suggestion needs the text to replace: to insert, repeat a word beside the place")
	case r.Old == r.New:
		return errors.New("the new text is the same as the old")
	case len(both) > maxSuggestionBytes:
		return fmt.Errorf("a suggestion has at most %d KiB", maxSuggestionBytes>>10)
	case !utf8.ValidString(both) || strings.ContainsFunc(both, unprintable):
		return errors.New("a suggestion is one line of UTF-8 text, with no control characters")
	}
	return nil
}

// Suggest adds a suggestion, and returns its ID.
func Suggest(content []byte, r Replacement, note string, now time.Time) (next []byte, id string, err error) {
	if err := r.check(); err != nil {
		return nil, "", err
	}
	text, err := textsOf(content).at(r.Place)
	if err != nil {
		return nil, "", err
	}
	found, err := text.locate(r.Old)
	if err != nil {
		return nil, "", fmt.Errorf("in %s, %w", r.Place, err)
	}
	thread, err := Comment{Text: strings.TrimSpace(r.wording() + "\n" + note), At: now}.encode()
	if err != nil {
		return nil, "", err
	}
	id = r.id(textOf(thread, "at"))
	var proposal jsonv.Object
	proposal.Add("old", jsonv.Quote(r.Old))
	proposal.Add("new", jsonv.Quote(r.New))
	proposal.Add("before", jsonv.Quote(found.before))
	proposal.Add("after", jsonv.Quote(found.after))
	next, err = addThread(content, r.Place, thread.With("id", jsonv.Quote(id)).With(suggestionKey, proposal.Value()))
	return next, id, err
}

// suggestionIn reads a thread as a suggestion. It is none unless its id and its text
// both say what its data would do.
func suggestionIn(thread Thread) (Suggestion, bool) {
	data := thread.raw.Get(suggestionKey)
	s := Suggestion{
		ID: thread.ID, Author: thread.Author, At: thread.At, State: Open, thread: thread,
		Replacement: Replacement{thread.Place, textOf(data, "old"), textOf(data, "new")},
		around:      surroundings{textOf(data, "before"), textOf(data, "after")},
	}
	if s.check() != nil || s.ID != s.id(textOf(thread.raw, "at")) {
		return s, false
	}
	// After a rotation the author's name stands in front.
	credit, note, shown := s.cutWording(thread.Text)
	s.Note = strings.TrimSpace(credit + note)
	if thread.Resolved {
		s.State = Closed
		for reply := range thread.raw.Get(repliesKey).Items() {
			if decision := State(textOf(reply, decisionKey)); decision == Accepted || decision == Rejected {
				s.State, s.DecidedBy = decision, textOf(reply, "author")
			}
		}
	}
	return s, shown
}

// Suggestions returns a deck's suggestions, slide by slide.
func Suggestions(content []byte) (suggestions []Suggestion) {
	texts := textsOf(content)
	for _, thread := range Threads(content) {
		s, ok := suggestionIn(thread)
		if !ok {
			continue
		}
		if s.State == Open {
			if _, _, err := s.locate(texts); err != nil {
				s.State = Outdated
			}
		}
		suggestions = append(suggestions, s)
	}
	return suggestions
}

// locate returns what the suggestion would replace, or ErrMovedOn.
func (s Suggestion) locate(in texts) (t text, found stretch, err error) {
	if t, err = in.at(s.Place); err == nil {
		found, err = t.locate(s.Old)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("%w: %w", ErrMovedOn, err)
	case !found.resemble(s.around):
		err = fmt.Errorf("%w: %.60q now stands between other words", ErrMovedOn, s.Old)
	}
	return t, found, err
}

// FindOpen returns the suggestion with this ID, if it still waits for a decision.
func FindOpen(content []byte, id string) (Suggestion, error) {
	for _, thread := range Threads(content) {
		if thread.ID != id {
			continue
		}
		if s, ok := suggestionIn(thread); ok && s.State == Open {
			return s, nil
		} else if ok {
			return s, fmt.Errorf("the suggestion is %s already", s.State)
		}
	}
	return Suggestion{}, fmt.Errorf("there is no suggestion %.60q", id)
}

// Accept makes a suggestion's replacement, as the user's own edit, and closes its
// thread. It changes nothing else, and nothing at all if it returns ErrMovedOn.
func Accept(content []byte, id string, now time.Time) ([]byte, error) {
	s, err := FindOpen(content, id)
	if err != nil {
		return nil, err
	}
	text, found, err := s.locate(textsOf(content))
	if err != nil {
		return nil, err
	}
	shape := shapeOf(jsonv.Value(content))
	return s.decide(content, Accepted, "Accepted.", now, inNode(shape, s.Element, setting(shape.Text, text.replace(found, s.New))))
}

// Reject closes a suggestion's thread.
func Reject(content []byte, id string, now time.Time) ([]byte, error) {
	s, err := FindOpen(content, id)
	if err != nil {
		return nil, err
	}
	return s.decide(content, Rejected, "Rejected.", now, all())
}

func (s Suggestion) decide(content []byte, decision State, words string, now time.Time, edit change) ([]byte, error) {
	reply, err := Comment{ID: NewID(), Text: words, At: now}.encode()
	if err != nil {
		return nil, err
	}
	closing := all(appending(repliesKey, reply.With(decisionKey, jsonv.Quote(string(decision)))), setting("resolved", jsonv.True))
	return inSlide(content, s.Slide, edit, s.thread.changing(closing))
}
