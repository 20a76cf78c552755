package assets_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lanyard-sso/lanyard/client/assets"
	"github.com/lanyard-sso/lanyard/internal/jsonv"
	"github.com/lanyard-sso/lanyard/internal/testorg"
)

func TestAssetsPastTheirLimitStayInTheRoom(t *testing.T) {
	store := new(shelf)
	packed := testorg.Must(assets.Pack(t.Context(), store, []byte(`{"assets":{"a":"`+strings.Repeat("x", 1<<20)+`"}}`)))
	var entries jsonv.Object
	for i := range 2000 {
		entries.Add(fmt.Sprint(i), jsonv.Value(packed).Get("blobs").Get("a"))
	}
	file, missing := assets.Unpack(t.Context(), store, []byte(jsonv.Value("{}").With("blobs", entries.Value())), nil)
	if len(file) > 201<<20 || len(missing) == 0 || !strings.Contains(missing[0].Error(), "too large") {
		t.Errorf("the file has %d bytes, and lacks %d assets", len(file), len(missing))
	}
}
