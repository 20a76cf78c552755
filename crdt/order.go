package crdt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

const (
	digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	radix  = len(digits)
)

// spread returns the order key of item i among n evenly spaced ones.
func spread(i, n int) string {
	width := 2
	for keys := radix; keys < n+2; keys *= radix { // The last bit of math.Log depends on the machine.
		width++
	}
	key := make([]byte, 0, 8)
	fraction := float64(i+1) / float64(n+1)
	for range width {
		fraction = float64(fraction * float64(radix)) // The conversion forbids a fused multiply-add.
		digit := min(radix-1, int(fraction))
		key = append(key, digits[digit])
		fraction -= float64(digit)
	}
	return cmp.Or(strings.TrimRight(string(key), "0"), "1")
}

// between returns a key above lo and, if there is room, below hi. An empty bound
// is the end of the list.
func between(lo, hi string) string {
	var key []byte
	for i := 0; ; i++ {
		low, high := 0, radix
		if i < len(lo) {
			low = strings.IndexByte(digits, lo[i])
		}
		if i < len(hi) {
			high = strings.IndexByte(digits, hi[i])
		}
		if high-low > 1 {
			return string(append(key, digits[(low+high)/2]))
		}
		key = append(key, digits[low])
		if high != low {
			hi = ""
		}
	}
}

// validOrder reports whether key is an order key. An ordered document also wants
// it short, and with room below it, which a trailing zero does not leave.
func (d *Doc) validOrder(key string) bool {
	for _, c := range []byte(key) {
		if c-'0' > 9 && c|0x20-'a' > 'z'-'a' {
			return false
		}
	}
	return key != "" && (!d.ordered || len(key) <= maxOrderKey && key[len(key)-1] != '0')
}

// A position is a place in a list. Keys can tie; ids cannot.
type position struct{ ord, id string }

func (p position) compare(q position) int {
	if p.ord != q.ord {
		return strings.Compare(p.ord, q.ord)
	}
	return jsonv.Compare(p.id, q.id)
}

// reorder returns the keys that put items in the order given, changing as few as
// it can. New items come with an empty key.
func reorder(items []position) []string {
	keys := make([]string, len(items))
	lo, start := "", 0
	fits := true
	for _, i := range longestIncreasing(items) {
		hi := items[i].ord
		if start < i && lo == hi {
			continue // Nothing fits between tied keys, so this item moves too.
		}
		fits = fits && fill(keys[start:i], lo, hi)
		keys[i], lo, start = hi, hi, i+1
	}
	if !fits || !fill(keys[start:], lo, "") {
		for i := range keys {
			keys[i] = spread(i, len(keys))
		}
	}
	return keys
}

// fill bisects the space between lo and hi, and reports whether the keys fit.
func fill(keys []string, lo, hi string) bool {
	if len(keys) == 0 {
		return true
	}
	mid := len(keys) / 2
	key := between(lo, hi)
	keys[mid] = key
	return len(key) <= maxOrderKey && (hi == "" || key < hi) && fill(keys[:mid], lo, key) && fill(keys[mid+1:], key, hi)
}

// longestIncreasing returns the indexes of a longest subsequence of placed items
// that is already in order.
func longestIncreasing(items []position) []int {
	var tails []int // tails[k] ends the best subsequence of k+1 items
	previous := make([]int, len(items))
	for i, item := range items {
		if item.ord == "" {
			continue
		}
		k, _ := slices.BinarySearchFunc(tails, item, func(j int, p position) int { return items[j].compare(p) })
		if k > 0 {
			previous[i] = tails[k-1]
		}
		if k == len(tails) {
			tails = append(tails, i)
		}
		tails[k] = i
	}
	for k := len(tails) - 1; k > 0; k-- {
		tails[k-1] = previous[tails[k]]
	}
	return tails
}
