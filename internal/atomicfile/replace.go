package atomicfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
)

// Replace is Write for a file that another program may save at any moment. check is
// given the path of the old file, and an error from it leaves that file in place.
//
// Where the system can exchange two files, the old one is checked again once it is
// out of the way, so a save between the check and the rename is not lost.
func Replace(path string, data []byte, mode fs.FileMode, check func(old string) error) error {
	return place(path, writing(data), mode, func(temp string) error {
		if err := check(path); err != nil {
			return err
		}
		if exchange(temp, path) != nil { // Many file systems cannot.
			return os.Rename(temp, path)
		}
		err := check(temp)
		if err == nil {
			return nil
		}
		if exchange(temp, path) != nil {
			return errors.Join(err, os.Rename(temp, path))
		}
		if displaced, readErr := os.ReadFile(temp); readErr == nil && !bytes.Equal(displaced, data) {
			return errors.Join(err, os.Rename(temp, path)) // It has been saved once more.
		}
		return err
	})
}
