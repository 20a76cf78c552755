package bentopeer

import (
	"context"
	"errors"
	"os"
	"reflect"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/client"
	"github.com/lanyard-sso/lanyard/client/device"
	"github.com/lanyard-sso/lanyard/client/docfile"
)

// WatchFile is SyncFile until ctx ends, when it returns nil, or the file or this device
// leaves the room. While the relay is away, edits wait in the file. report is called when
// something has happened, or the room has gone online or offline.
func WatchFile(ctx context.Context, dev *device.Device, path string, report func(device.Report)) error {
	lock, err := dev.LockBentoFile(path)
	if err != nil {
		return err
	}
	defer lock.Close()
	w := &watcher{dev: dev, path: path, report: report}
	defer w.leave()
	for pause := pollInterval; ; {
		began := time.Now()
		err := w.step(ctx)
		switch {
		case ctx.Err() != nil:
			w.tell(w.last)
			return nil
		case errors.Is(err, ErrNoRoom), errors.Is(err, errOff), errors.Is(err, errRemoved):
			return err
		case errors.Is(err, docfile.ErrChanged):
			w.file = nil
		case err != nil && w.file != nil && (w.peer == nil || w.peer.Err() != nil):
			w.leave()
			w.taken, pause = false, min(2*pause, maxReconnectPause)
			w.tell(client.Status{Err: err})
		default:
			w.trouble(err)
			// Rewriting a large file must not take all the time while others type.
			if pause = max(pollInterval, min(time.Since(began), savePatience)); w.told != "" {
				pause = savePatience
			}
			w.tell(w.status())
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

type watcher struct {
	session
	report func(device.Report)
	last   client.Status

	// file is nil while it cannot be read, and taken says that the room has its edits.
	file  *docfile.File
	seen  os.FileInfo
	taken bool
	// shown is what Peer.Changed returned when the file was last written.
	shown <-chan struct{}
	// whole is when the peer last lacked nothing, and sound when all last went well.
	whole, sound time.Time
	told         string
}

func (w *watcher) step(ctx context.Context) error {
	if err := w.refresh(); err != nil {
		return err
	}
	if w.peer != nil {
		if err := w.peer.Err(); err != nil {
			return err
		}
		if !w.peer.isBehind() {
			w.whole = time.Now()
		} else if time.Since(w.whole) > gapPatience {
			w.leave() // The relay's log has what it lacks.
			w.taken = false
		}
	}
	if !w.taken {
		if err := w.take(ctx, w.file); err != nil {
			return err
		}
		w.taken, w.shown, w.whole = true, nil, time.Now()
	}
	now := w.peer.Changed()
	if now == w.shown {
		return nil
	}
	err := w.writeBack(ctx, w.file)
	if err == nil {
		w.shown = now
	}
	return err
}

// refresh reads the file again if it has changed.
func (w *watcher) refresh() error {
	info, err := os.Stat(w.path)
	if err == nil && w.file != nil && w.seen != nil && os.SameFile(info, w.seen) && info.Size() == w.seen.Size() &&
		info.ModTime().Equal(w.seen.ModTime()) && time.Since(info.ModTime()).Abs() > timestampTick {
		return nil
	}
	w.seen = info
	if err == nil && w.file != nil && w.file.CheckUnchanged() == nil {
		return nil
	}
	w.taken = false
	w.file, err = w.read()
	return err
}

// trouble warns of an error once, and only if it lasts longer than a save does.
func (w *watcher) trouble(err error) {
	if err == nil || w.sound.IsZero() {
		w.sound, w.told = time.Now(), ""
	} else if time.Since(w.sound) > savePatience && err.Error() != w.told {
		w.told = err.Error()
		w.result.Warnings = append(w.result.Warnings, w.told+"; the file is left as it is")
	}
}

func (w *watcher) status() client.Status {
	switch {
	case w.peer == nil:
		return w.last
	case w.peer.collab.Writes():
		return client.Status{Online: true, Access: certs.Access{Role: certs.Writer}}
	}
	return client.Status{Online: true, Access: certs.Access{Role: certs.Reader}}
}

func (w *watcher) tell(status client.Status) {
	if status.Online != w.last.Online || (status.Err == nil) != (w.last.Err == nil) || !reflect.ValueOf(w.result).IsZero() {
		w.report(device.Report{Result: w.result, Status: status})
	}
	w.last, w.result = status, device.Result{}
}
