package bento

import (
	"hash/maphash"
	"slices"

	"github.com/lanyard-sso/lanyard/bridge/outline"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// history narrows Bento's undo and redo to the user's own edits. Bento puts back the
// whole document as it was, without all that colleagues have done since, and sends
// that as one more edit. It is known by its result: a state that the editor has left.
type history struct {
	done, undone []turn
	// sums holds the fingerprints of the slides of the last state.
	sums map[*outline.Slide]fingerprint
}

// A turn is the steps with which the editor left a state.
type turn struct {
	from  fingerprint
	steps []step
}

// meaning returns the steps that the user meant by s.
func (h *history) meaning(s step) []step {
	from, to := h.fingerprintOf(s.before), h.fingerprintOf(s.after)
	if from == to {
		return []step{s}
	}
	if steps := rewind(&h.done, to); steps != nil {
		h.undone = append(h.undone, turn{from, steps})
		return steps
	}
	steps := rewind(&h.undone, to)
	if steps == nil {
		steps, h.undone = []step{s}, nil
	}
	h.done = append(h.done, turn{from, steps})
	h.done = slices.Delete(h.done, 0, max(0, len(h.done)-maxUndoSteps))
	return steps
}

// rewind removes the turns since the editor last left a state, and returns their opposites.
func rewind(turns *[]turn, state fingerprint) (opposites []step) {
	for i, first := range slices.Backward(*turns) {
		if first.from != state {
			continue
		}
		for _, t := range (*turns)[i:] {
			for _, s := range t.steps {
				opposites = append(opposites, step{before: s.after, after: s.before})
			}
		}
		slices.Reverse(opposites)
		*turns = slices.Delete(*turns, i, len(*turns))
		return opposites
	}
	return nil
}

// A fingerprint tells states apart, whatever the order of their keys.
type fingerprint uint64

var fingerprintSeed = maphash.MakeSeed()

// fingerprintOf leaves out the assets, which Bento changes by itself as they load.
func (h *history) fingerprintOf(deck *outline.Deck) fingerprint {
	sum, sums := hashValue(deck.Head.With("assets", "").With("blobs", "")), make(map[*outline.Slide]fingerprint, len(deck.Slides))
	for _, slide := range deck.Slides {
		own, known := h.sums[slide]
		if !known {
			own = hashValue(slide.JSON)
		}
		sum, sums[slide] = sum.then(own), own
	}
	h.sums = sums
	return sum
}

func (f fingerprint) then(next fingerprint) fingerprint {
	return fingerprint(maphash.Comparable(fingerprintSeed, [2]fingerprint{f, next}))
}

// hashValue gives an empty list or object the hash 0, like an absent one.
func hashValue(v jsonv.Value) (sum fingerprint) {
	switch {
	case v.IsObject():
		for key, member := range v.Members() {
			if value := hashValue(member); value != 0 {
				sum += fingerprint(maphash.String(fingerprintSeed, key)).then(value)
			}
		}
	case v.IsArray():
		for item := range v.Items() {
			sum = sum.then(hashValue(item))
		}
	default:
		sum = fingerprint(maphash.String(fingerprintSeed, string(v)))
	}
	return sum
}
