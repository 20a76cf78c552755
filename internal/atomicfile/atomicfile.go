// Package atomicfile replaces a file so that a crash leaves the old content or
// the new, never a mix.
package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Write replaces the file at path with data, durably.
func Write(path string, data []byte, mode fs.FileMode) error {
	return place(path, writing(data), mode, func(temp string) error { return os.Rename(temp, path) })
}

// Create is Write for a file that must be new: it fails with fs.ErrExist if
// another is there, or gets there first. It needs hard links.
func Create(path string, data []byte, mode fs.FileMode) error {
	return place(path, writing(data), mode, func(temp string) error { return os.Link(temp, path) })
}

// Stream makes a new file of what write writes, whole or not at all. It fails with
// fs.ErrExist, before it calls write, if there is such a file.
func Stream(path string, mode fs.FileMode, write func(io.Writer) error) error {
	absent := func() error {
		if _, err := os.Lstat(path); err == nil {
			return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
		}
		return nil
	}
	if err := absent(); err != nil {
		return err
	}
	return place(path, write, mode, func(temp string) error {
		if err := absent(); err != nil {
			return err
		}
		return os.Rename(temp, path)
	})
}

// Rename moves a file that is on disk already over another, durably.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return syncDir(filepath.Dir(to))
}

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func place(path string, write func(io.Writer) error, mode fs.FileMode, publish func(temp string) error) error {
	dir := filepath.Dir(path)
	temp, err := os.CreateTemp(dir, ".lanyard-*.tmp")
	if err != nil {
		return &fs.PathError{Op: "create", Path: path, Err: errors.Unwrap(err)} // The temporary name would only puzzle.
	}
	err = errors.Join(write(temp), temp.Chmod(mode), temp.Sync(), temp.Close())
	if err == nil {
		err = publish(temp.Name())
	}
	_ = os.Remove(temp.Name())
	if err != nil {
		return err
	}
	return syncDir(dir)
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // Windows cannot flush a folder.
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
