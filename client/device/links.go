package device

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lanyard-sso/lanyard/internal/atomicfile"
	"github.com/lanyard-sso/lanyard/wire"
)

// fileLink is the content of a NAME.path file.
type fileLink struct {
	V    int    `json:"v"`
	Room string `json:"room"`
	Path string `json:"path"`
}

// openFileStorage gives each file a replica and an outbox of its own, so that two
// copies of one room can be synced at once.
func (d *Device) openFileStorage(collab wire.Collab, path string) (*boltStorage, error) {
	path, err := realPath(path)
	if err != nil {
		return nil, err
	}
	name := folderName(path)
	storage, err := openStorage(d.roomDir(collab), name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	linkPath := filepath.Join(d.roomDir(collab), name+".path")
	if _, err = os.Stat(linkPath); errors.Is(err, fs.ErrNotExist) {
		link, _ := json.Marshal(fileLink{V: 1, Room: collab.Trust.Name(), Path: path})
		err = atomicfile.Write(linkPath, link, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, storage.Close())
	}
	return storage, nil
}

// realPath gives a file one name, however it is reached.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Files returns, by the name of each room, the files that this device has synced
// and that still exist.
func (d *Device) Files() (map[string][]string, error) {
	home := os.DirFS(d.home)
	links, err := fs.Glob(home, "rooms/*/*.path")
	if err != nil {
		return nil, err
	}
	files := map[string][]string{}
	for _, name := range links {
		var link fileLink
		data, err := fs.ReadFile(home, name)
		if err == nil {
			err = json.Unmarshal(data, &link)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Join(d.home, name), err)
		}
		if _, err := os.Stat(link.Path); err == nil {
			files[link.Room] = append(files[link.Room], link.Path)
		}
	}
	return files, nil
}
