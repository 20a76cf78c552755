package docfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lanyard-sso/lanyard/internal/atomicfile"
)

// ErrChanged says that the file on disk is no longer the one that was read.
var ErrChanged = errors.New("the file has changed since it was read")

// Read parses the file at path.
func Read(path string) (*File, error) {
	data, err := readBounded(path)
	if err != nil {
		return nil, err
	}
	f, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if f.path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	return f, nil
}

func readBounded(path string) ([]byte, error) {
	info, err := os.Stat(path) // Opening a named pipe would block.
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: not a regular file", path)
	case info.Size() > MaxBytes:
		return nil, fmt.Errorf("%s: %w", path, errTooLarge)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(file, MaxBytes+1))
	return data.Bytes(), errors.Join(err, file.Close())
}

// Replace writes data, as [File.Render] gave it, over the file that f was read
// from: atomically and durably, with the same mode, and through a symbolic link.
// Afterwards f is the new file.
//
// It touches nothing if the file on disk has changed or gone ([ErrChanged]), if
// data is no document file, or if f is a password file and data is not under its key.
func (f *File) Replace(data []byte) error {
	if f.path == "" || string(data) == f.raw {
		return f.CheckUnchanged()
	}
	next, err := f.successor(data)
	if err != nil {
		return fmt.Errorf("not replacing %s: %w", f.path, err)
	}
	target, err := filepath.EvalSymlinks(f.path)
	if err != nil {
		return changedIfGone(err)
	}
	info, err := os.Stat(target)
	if err != nil {
		return changedIfGone(err)
	}
	if err := atomicfile.Replace(target, data, info.Mode(), f.checkUnchanged); err != nil {
		return fmt.Errorf("cannot rewrite %s: %w", f.path, err)
	}
	*f = *next
	return nil
}

func (f *File) successor(data []byte) (*File, error) {
	next, err := Parse(data)
	switch {
	case err != nil:
		return nil, err
	case f.Locked():
		return nil, ErrLocked
	case f.Encrypted() && (!next.Encrypted() || next.open(f.envelope.aead) != nil):
		return nil, errors.New("the new content is not encrypted with the file's password")
	}
	next.path = f.path
	return next, nil
}

// CheckUnchanged returns [ErrChanged] if the file that f was read from has changed or gone.
func (f *File) CheckUnchanged() error {
	if f.path == "" {
		return errors.New("the document was not read from a file")
	}
	return f.checkUnchanged(f.path)
}

// checkUnchanged compares content, as an edit can leave size and time the same.
func (f *File) checkUnchanged(path string) error {
	data, err := readBounded(path)
	if errors.Is(err, errTooLarge) || err == nil && string(data) != f.raw {
		return ErrChanged
	}
	return changedIfGone(err)
}

func changedIfGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return ErrChanged
	}
	return err
}
