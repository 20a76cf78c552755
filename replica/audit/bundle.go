package audit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/b64"
	"github.com/lanyard-sso/lanyard/internal/mustjson"
	"github.com/lanyard-sso/lanyard/internal/transcript"
	"github.com/lanyard-sso/lanyard/replica"
	"github.com/lanyard-sso/lanyard/wire"
)

// A bundle is a room's log in JSON Lines, still encrypted: a header, then the
// messages of a Source with the running hash beside each entry, then a seal. The
// seal is a live frame of the exporter's that witnesses the last entry.

const (
	bundleFormat  = "lanyard/audit-bundle"
	bundleVersion = 1
	purposeKeys   = "bundle keys"
)

type header struct {
	Format string `json:"format"`
	V      int    `json:"v"`
	Room   string `json:"room"`
	// Keys holds an `sso` room's epoch secrets, under the file's key.
	Keys b64.Bytes `json:"keys,omitempty"`
}

// seal is the body of the last frame. Checkpoints are outside the running hash, so
// it counts and sums them.
type seal struct {
	Format      string     `json:"format"`
	Checkpoints int        `json:"checkpoints"`
	Sum         certs.Hash `json:"sum"`
}

// sumCheckpoint adds a checkpoint by its chain and signature, which covers the rest.
func sumCheckpoint(sum certs.Hash, snap *wire.Entry) certs.Hash {
	return transcript.Sum("lanyard bundle checkpoints v1", sum[:], snap.Chain[:], snap.Signature)
}

// Why a Source that reads a bundle ends early. Run turns both into findings.
var (
	errUnsealed   = errors.New("the bundle has no seal")
	errUnreadable = errors.New("a line does not parse")
)

// Sealer signs body as a live frame that has seen the log up to end. It returns the
// frame with a time at which its chain holds, and that chain.
type Sealer func(end wire.Position, body []byte) (wire.Entry, certs.Chain, error)

// Export writes a bundle. With the room's file, a bundle opens the whole log, in an
// `sso` room too.
func Export(w io.Writer, collab wire.Collab, keys []replica.EpochKey, source Source, sealer Sealer) (wire.Position, error) {
	e := &exporter{out: bufio.NewWriter(w), room: collab.Trust.Name()}
	first := header{Format: bundleFormat, V: bundleVersion, Room: e.room}
	if len(keys) > 0 {
		first.Keys = collab.Key.ContentKey().Enclose(purposeKeys, mustjson.Encode(keys))
	}
	err := e.line(mustjson.Encode(first))
	if err == nil {
		err = source(e.add)
	}
	if err != nil {
		return e.end, err
	}
	frame, chain, err := sealer(e.end, mustjson.Encode(seal{Format: bundleFormat, Checkpoints: e.checkpoints, Sum: e.sum}))
	if err != nil {
		return e.end, err
	}
	// The writer keeps its first error for Flush.
	_ = e.add(&wire.Message{Control: wire.CtlChain, ChainText: chain})
	_ = e.add(&wire.Message{Entry: frame})
	return e.end, e.out.Flush()
}

type exporter struct {
	out         *bufio.Writer
	room        string
	end         wire.Position
	checkpoints int
	sum         certs.Hash
}

func (e *exporter) add(message *wire.Message) error {
	switch {
	case message.Kind == wire.KindSnap:
		e.checkpoints, e.sum = e.checkpoints+1, sumCheckpoint(e.sum, &message.Entry)
	case message.Kind.Logged():
		e.end = e.end.Next(message.T, message.Digest(e.room), message.Signature)
		return e.line((&wire.Message{Entry: message.Entry, At: e.end}).Encode())
	}
	return e.line(message.Encode())
}

func (e *exporter) line(text []byte) error {
	_, err := e.out.Write(append(text, '\n'))
	return err
}

// OpenBundle reads a bundle's header. It returns the rest as a Source that can be
// read once, and the keys for Config.
func OpenBundle(r io.Reader, collab wire.Collab) (Source, []replica.EpochKey, error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), wire.MaxMessageBytes)
	var first header
	if !lines.Scan() || json.Unmarshal(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")), &first) != nil || first.Format != bundleFormat {
		return nil, nil, errors.Join(errors.New("not an audit bundle"), lines.Err())
	}
	switch {
	case first.V != bundleVersion:
		return nil, nil, fmt.Errorf("the bundle has version %d, and this build reads version %d", first.V, bundleVersion)
	case first.Room != collab.Trust.Name():
		return nil, nil, errors.New("the bundle is of another room than the file")
	}
	var keys []replica.EpochKey
	if len(first.Keys) > 0 {
		plain, err := collab.Key.ContentKey().Disclose(purposeKeys, first.Keys)
		if err != nil || json.Unmarshal(plain, &keys) != nil {
			return nil, nil, errors.New("the keys in the bundle's first line were altered")
		}
	}
	return func(yield func(*wire.Message) error) error { return readBundle(lines, yield) }, keys, nil
}

func readBundle(lines *bufio.Scanner, yield func(*wire.Message) error) error {
	sealed := false
	for n := 2; lines.Scan(); n++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		message, err := wire.DecodeMessage(lines.Bytes())
		// Without its running hash an entry's time could be changed with no sign in this place.
		if err != nil || message.Kind.Logged() && message.At == (wire.Position{}) {
			return fmt.Errorf("%w (line %d)", errUnreadable, n)
		}
		if err := yield(message); err != nil {
			return err
		}
		sealed = message.Control == "" && message.Kind == wire.KindLive
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return errUnreadable
	case err == nil && !sealed:
		return errUnsealed
	default:
		return err
	}
}

func (a *auditor) takeSeal(frame *item) error {
	end := a.fold.Position()
	signer, payload, err := a.fold.Open(frame.checked)
	var body seal
	switch {
	case err != nil || json.Unmarshal(payload.Body, &body) != nil || body.Format != bundleFormat:
		return findingf(Altered, end.Q+1, "the seal after entry %d was altered", end.Q)
	case payload.Seen.Q > end.Q:
		return findingf(Removed, end.Q+1, "entry %d was removed: the bundle was sealed at entry %d", end.Q+1, payload.Seen.Q)
	case payload.Seen != end && !a.rewritten:
		a.find(findingf(Rewritten, a.Witnessed+1, "the log was changed after entry %d: the bundle was sealed over another one", a.Witnessed))
	case body.Checkpoints != a.Checkpoints:
		a.find(findingf(BadCheckpoint, end.Q, "the bundle was sealed with %d checkpoints, and holds %d", body.Checkpoints, a.Checkpoints))
	case body.Sum != a.checkpointSum:
		a.find(findingf(BadCheckpoint, end.Q, "the bundle was sealed with other checkpoints than it holds"))
	}
	if payload.Seen == end {
		a.SealedBy, a.SealedAt = new(signer.Person(a.TrustedAnchor)), time.UnixMilli(frame.T).UTC()
	}
	return nil
}
