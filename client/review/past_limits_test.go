package review_test

import (
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/client/review"
)

func TestASuggestionPastItsLimit(t *testing.T) {
	_, _, err := review.Suggest(deck("one"), review.Replacement{Place: box, Old: "one", New: strings.Repeat("a", 8<<10)}, "", now)
	if err == nil || !strings.Contains(err.Error(), "at most 8 KiB") {
		t.Error(err)
	}
}
