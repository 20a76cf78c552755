package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestReplaceKeepsASaveMadeAfterItsCheck(t *testing.T) {
	errChanged := errors.New("changed")
	for saves, want := range []string{"ours", "1", "2"} {
		dir := t.TempDir()
		path := filepath.Join(dir, "file")
		if err := Write(path, []byte("0"), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := exchange(path, path); err != nil {
			t.Skip(err)
		}
		checks := 0
		err := Replace(path, []byte("ours"), 0o600, func(old string) error {
			found, err := os.ReadFile(old)
			if checks++; checks <= saves {
				err = errors.Join(err, Write(path, []byte{'0' + byte(checks)}, 0o600))
			}
			if string(found) != "0" {
				return errChanged
			}
			return err
		})
		got, _ := os.ReadFile(path)
		if left, _ := os.ReadDir(dir); string(got) != want || errors.Is(err, errChanged) != (saves > 0) || len(left) != 1 {
			t.Errorf("after %d saves: %q, %v, %d files", saves, got, err, len(left))
		}
	}
}
