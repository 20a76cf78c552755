package wire

import (
	"bytes"
	"strconv"

	"github.com/lanyard-sso/lanyard/certs"
	"github.com/lanyard-sso/lanyard/internal/b64"
)

// Frames and acks are nearly all that a socket carries, and they are objects of
// whole numbers and base64url, flat but for what a checkpoint covers. The functions
// here read and write that shape directly, and leave any other to encoding/json.

// field is a JSON value: the inside of a string, digits, or an object up to its first "}".
type field struct {
	raw    []byte
	quoted bool
}

// eachField calls set with each member of an object that has no space.
// It knows no escapes: set must refuse a backslash, as the methods of field do.
func eachField(data []byte, set func(name []byte, value field) bool) bool {
	for opener := byte('{'); len(data) > 2 && data[0] == opener && data[1] == '"'; opener = ',' {
		name, rest, _ := bytes.Cut(data[2:], []byte(`":`))
		var value field
		if rest, value.quoted = bytes.CutPrefix(rest, []byte(`"`)); value.quoted {
			value.raw, data, _ = bytes.Cut(rest, []byte(`"`))
		} else if bytes.HasPrefix(rest, []byte("{")) {
			end := bytes.IndexByte(rest, '}') + 1
			value.raw, data = rest[:end], rest[end:]
		} else {
			data = bytes.TrimLeft(rest, "0123456789")
			value.raw = rest[:len(rest)-len(data)]
		}
		if len(value.raw) == 0 || !set(name, value) {
			return false
		}
		if string(data) == "}" {
			return true
		}
	}
	return false
}

func readText[T ~string](f field, into *T) bool {
	*into = T(f.raw)
	return f.quoted && isBase64(f.raw)
}

func readBytes(f field, into *b64.Bytes) bool { return f.quoted && into.UnmarshalText(f.raw) == nil }

func readHash(f field, into *certs.Hash) bool { return f.quoted && into.UnmarshalText(f.raw) == nil }

func readNumber[T uint32 | uint64 | int64](f field, into *T) bool {
	if f.quoted || f.raw[0] == '0' && len(f.raw) > 1 {
		return false
	}
	n, err := strconv.ParseUint(string(f.raw), 10, 63)
	*into = T(n)
	return err == nil && uint64(*into) == n
}

func readFlag(f field, into *bool) bool {
	*into = true
	return !f.quoted && string(f.raw) == "1"
}

func readPosition(f field, into *Position) bool {
	return !f.quoted && eachField(f.raw, func(name []byte, f field) bool {
		switch string(name) {
		case "q":
			return readNumber(f, &into.Q)
		case "head":
			return readHash(f, &into.Head)
		}
		return false
	})
}

func (m *Message) decodeFlat(data []byte) bool {
	return eachField(data, func(name []byte, f field) bool {
		switch string(name) {
		case "k":
			return readText(f, &m.ID)
		case "ctl":
			return readText(f, &m.Control)
		case "kind":
			return readText(f, &m.Kind)
		case "q":
			return readNumber(f, &m.Q)
		case "t":
			return readNumber(f, &m.T)
		case "e":
			return readNumber(f, &m.Epoch)
		case "tail":
			return readNumber(f, &m.Tail)
		case "c":
			return readHash(f, &m.Chain)
		case "covers":
			return readPosition(f, &m.Covers)
		case "i":
			return readBytes(f, &m.IV)
		case "d":
			return readBytes(f, &m.Ciphertext)
		case "g":
			return readBytes(f, &m.Signature)
		}
		return false
	})
}

func (m *BentoMessage) decodeFlat(data []byte) bool {
	return eachField(data, func(name []byte, f field) bool {
		switch string(name) {
		case "k":
			return readText(f, &m.ID)
		case "p":
			return readFlag(f, &m.Persist)
		case "snap":
			return readFlag(f, &m.Snapshot)
		case "q":
			return readNumber(f, &m.Q)
		case "i":
			return readText(f, &m.IV)
		case "d":
			return readText(f, &m.Ciphertext)
		case "g":
			return readText(f, &m.Signature)
		}
		return false
	})
}

// object is JSON being written. Its methods leave out a field that is empty.
type object []byte

func (o object) name(name string) object {
	if len(o) > 1 {
		o = append(o, ',')
	}
	return append(append(append(o, '"'), name...), '"', ':')
}

// text takes only a value that needs no escape.
func (o object) text(name, value string) object {
	if value == "" {
		return o
	}
	return append(append(append(o.name(name), '"'), value...), '"')
}

func (o object) bytes(name string, value []byte) object {
	if len(value) == 0 {
		return o
	}
	return append(b64.Append(append(o.name(name), '"'), value), '"')
}

func (o object) number(name string, value uint64) object {
	if value == 0 {
		return o
	}
	return strconv.AppendUint(o.name(name), value, 10)
}

func needsNoEscape(texts ...string) bool {
	for _, text := range texts {
		if text != "" && !isBase64(text) {
			return false
		}
	}
	return true
}

func (m *Message) isFlat() bool {
	return m.Version == 0 && len(m.Nonce) == 0 && m.Join == nil && m.ChainText == "" && m.Key == certs.PublicKey{} &&
		m.At == Position{} && (m.Covers == Position{} || m.Covers.Q > 0) && m.Error == nil && m.Ticket == "" && m.T >= 0 && m.Tail >= 0 &&
		needsNoEscape(m.ID, string(m.Control), string(m.Kind))
}

func (m *Message) encodeFlat() []byte {
	o := append(make(object, 0, 400+len(m.Ciphertext)/3*4), '{').text("k", m.ID).text("ctl", string(m.Control)).
		number("q", m.Q).number("t", uint64(m.T)).text("kind", string(m.Kind)).number("e", uint64(m.Epoch))
	if m.Chain != (certs.Hash{}) {
		o = o.bytes("c", m.Chain[:])
	}
	if m.Covers.Q > 0 {
		o = append(o.name("covers"), append(object("{").number("q", m.Covers.Q).bytes("head", m.Covers.Head[:]), '}')...)
	}
	return append(o.bytes("i", m.IV).bytes("d", m.Ciphertext).bytes("g", m.Signature).number("tail", uint64(m.Tail)), '}')
}

func (m *BentoMessage) isFlat() bool {
	flat := BentoMessage{Control: m.Control, Q: m.Q, IV: m.IV, Ciphertext: m.Ciphertext, Signature: m.Signature}
	return *m == flat && (m.Control == "" || m.Control == CtlAck) && needsNoEscape(m.IV, m.Ciphertext, m.Signature)
}

func (m *BentoMessage) encodeFlat() []byte {
	o := append(make(object, 0, 48+len(m.IV)+len(m.Ciphertext)+len(m.Signature)), '{')
	return append(o.text("ctl", string(m.Control)).text("i", m.IV).text("d", m.Ciphertext).text("g", m.Signature).number("q", m.Q), '}')
}
