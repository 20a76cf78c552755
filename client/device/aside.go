package device

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/lanyard-sso/lanyard/client/docfile"
	"github.com/lanyard-sso/lanyard/internal/atomicfile"
	"github.com/lanyard-sso/lanyard/wire"
)

// SaveAside writes data under a new name beside path: deck.json gives
// deck.saved-20270102-150405.json. The copy keeps its `collab` block, so it can be
// synced once the grant allows its edits.
func SaveAside(path string, data []byte) (string, error) {
	dir, name := filepath.Split(path)
	extension := filepath.Ext(name)
	if strings.HasSuffix(strings.ToLower(name), ".bento.html") {
		extension = name[len(name)-len(".bento.html"):]
	}
	stem := filepath.Join(dir, strings.TrimSuffix(name, extension)+time.Now().Format(".saved-20060102-150405"))
	aside := stem + extension
	for n := 2; ; n++ {
		err := writeNew(aside, data)
		if errors.Is(err, fs.ErrExist) {
			aside = fmt.Sprintf("%s-%d%s", stem, n, extension)
			continue
		}
		if err != nil {
			return "", fmt.Errorf("cannot save a copy of your edits: %w", err)
		}
		return aside, nil
	}
}

// writeNew writes a file that must not exist. The name is claimed with an empty file,
// which works where hard links do not.
func writeNew(path string, data []byte) error {
	claim, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(claim.Close(), atomicfile.Write(path, data, 0o600)); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// saveContentAside is SaveAside for a document that has no file.
func saveContentAside(path string, content []byte, collab wire.Collab) (string, error) {
	file, err := docfile.Parse(content)
	if err != nil {
		return "", err
	}
	data, err := render(file, content, collab)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return "", err
	}
	return SaveAside(path, data)
}
