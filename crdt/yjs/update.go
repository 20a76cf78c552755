package yjs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lanyard-sso/lanyard/crdt/yjs/lib0"
)

// An Update is a decoded and checked v1 update. It never changes, and can be
// inspected against and applied to any number of documents.
type Update struct {
	data     []byte
	records  []record
	sections []section // by falling client id
	deletes  []Range
	spare    int // values that decoding may still read; a part counts as valuesPerPart
}

// A section is the structs of one client, by rising clock, perhaps with gaps.
type section struct {
	client   ClientID
	from, to int // in Update.records
	size     int // bytes of content
}

// A record is one struct of an update.
type record struct {
	originClient, rightClient ClientID
	originClock, rightClock   uint32
	clock, length             uint32
	// In Update.data, the parent and key start at parent if there is no origin,
	// and the content without its length is at off:end.
	parent, off, end uint32
	info             byte
}

// The bits of a struct's first byte.
const (
	infoOrigin  = 0x80
	infoRight   = 0x40
	infoKeyed   = 0x20
	infoContent = 0x1f
)

func (r *record) content() content { return content(r.info & infoContent) }

var (
	errClock    = fmt.Errorf("%w: a clock is above %d", ErrLimit, MaxClock)
	errRootName = fmt.Errorf("%w: a root's name has more than %d bytes", ErrLimit, MaxRootBytes)
)

// Decode parses a v1 update. The result refers to data, which must not change while it is in use.
func Decode(data []byte) (*Update, error) { return DecodeWithin(data, maxParts) }

// DecodeWithin is Decode for an update of at most so many parts: clients, structs,
// deleted ranges, and array values by the sixteen. It is their number, far more than
// the update's size, that decides how much memory applying it takes.
func DecodeWithin(data []byte, parts int) (*Update, error) {
	u := new(Update)
	if err := u.decode(data, parts); err != nil {
		return nil, err
	}
	return u, nil
}

func (u *Update) decode(data []byte, parts int) error {
	if len(data) > MaxUpdateBytes {
		return fmt.Errorf("%w: an update of more than %d bytes", ErrLimit, MaxUpdateBytes)
	}
	u.data, u.spare = data, min(parts, maxParts)*valuesPerPart
	r := lib0.NewReader(data)
	for n := r.Count(3); n > 0 && r.Err() == nil; n-- {
		u.readSection(&r)
	}
	for n := r.Count(2); n > 0 && r.Err() == nil; n-- {
		client := ClientID(r.Uint())
		count := u.spend(&r, readCount(&r, len(u.deletes)), valuesPerPart)
		u.deletes = slices.Grow(u.deletes, count)
		for range count {
			clock := readClock(&r, 0)
			if length := readClock(&r, clock); length > 0 {
				u.deletes = append(u.deletes, Range{client, clock, length})
			}
		}
	}
	u.deletes = normalise(u.deletes) // Each repeat of a range would cost another walk.
	if len(u.sections) > 1 {
		slices.SortFunc(u.sections, func(a, b section) int { return cmp.Compare(b.client, a.client) })
		for i, s := range u.sections[1:] {
			if s.client == u.sections[i].client {
				r.Fail(errors.New("a client is listed twice"))
			}
		}
	}
	return malformed(r.End())
}

// malformed wraps a reader's error.
func malformed(err error) error {
	if err == nil || errors.Is(err, ErrLimit) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrMalformed, err)
}

// readCount reads how many structs or ranges follow those that the update already has.
func readCount(r *lib0.Reader, have int) int {
	n := r.Count(2)
	if have+n > maxRecords {
		r.Fail(fmt.Errorf("%w: an update of more than %d parts", ErrLimit, maxRecords))
		return 0
	}
	return n
}

var errTooManyParts = fmt.Errorf("%w: the update has too many parts; make the change in smaller steps", ErrLimit)

// spend returns count, unless that many things of this weight are more than the update may have.
func (u *Update) spend(r *lib0.Reader, count, weight int) int {
	if u.spare -= count * weight; u.spare < 0 {
		r.Fail(errTooManyParts)
		return 0
	}
	return count
}

// readClock reads a clock, or a length that is added to the clock base.
func readClock(r *lib0.Reader, base uint32) uint32 {
	n := r.Uint()
	if n+uint64(base) > MaxClock {
		r.Fail(errClock)
		return 0
	}
	return uint32(n)
}

func readID(r *lib0.Reader) ID { return ID{ClientID(r.Uint()), readClock(r, 0)} }

func (u *Update) readSection(r *lib0.Reader) {
	from := len(u.records)
	u.spend(r, 1, valuesPerPart)
	count := u.spend(r, readCount(r, from), valuesPerPart)
	at := readID(r)
	u.records = slices.Grow(u.records, count)
	size := 0
	for ; count > 0 && r.Err() == nil; count-- {
		u.records = append(u.records, record{clock: at.Clock})
		rec := &u.records[len(u.records)-1]
		u.readRecord(r, at.Client, rec)
		switch {
		case rec.length == 0:
			r.Fail(errors.New("a struct is empty"))
		case rec.length > MaxClock-at.Clock:
			r.Fail(errClock)
		}
		size += int(rec.end - rec.off)
		if at.Clock += rec.length; rec.content() == contentSkip {
			u.records = u.records[:len(u.records)-1]
		}
	}
	if len(u.records) > from {
		u.sections = append(u.sections, section{at.Client, from, len(u.records), size})
	}
}

var errOwnFuture = errors.New("a struct refers to a later one of its own client")

func (u *Update) readRecord(r *lib0.Reader, client ClientID, rec *record) {
	rec.info = r.Byte()
	kind := rec.content()
	if kind == contentGC || kind == contentSkip {
		rec.info, rec.length = byte(kind), readClock(r, 0)
		return
	}
	if rec.info&infoOrigin != 0 {
		rec.originClient, rec.originClock = ClientID(r.Uint()), readClock(r, 0)
		if rec.originClient == client && rec.originClock >= rec.clock {
			r.Fail(errOwnFuture)
		}
	}
	if rec.info&infoRight != 0 {
		rec.rightClient, rec.rightClock = ClientID(r.Uint()), readClock(r, 0)
		if rec.rightClient == client && rec.rightClock >= rec.clock {
			r.Fail(errOwnFuture)
		}
	}
	rec.parent = uint32(r.Pos())
	if rec.info&(infoOrigin|infoRight) == 0 {
		if p := readParent(r, rec.info); !p.isRoot && p.id.Client == client && p.id.Clock >= rec.clock {
			r.Fail(errOwnFuture)
		} else if len(p.name) > MaxRootBytes {
			r.Fail(errRootName)
		}
	}
	rec.off, rec.length = uint32(r.Pos()), 1
	switch kind {
	case contentDeleted:
		rec.length = readClock(r, 0)
		rec.off = uint32(r.Pos())
	case contentString:
		text := r.Bytes()
		units, valid := measure(text)
		rec.off, rec.length = uint32(r.Pos()-len(text)), units
		if !valid {
			r.Fail(lib0.ErrUTF8)
		}
	case contentAny, contentJSON:
		rec.length = uint32(u.spend(r, r.Count(1), 1))
		rec.off = uint32(r.Pos())
		for n := rec.length; n > 0 && r.Err() == nil; n-- {
			skipValue(r, kind)
		}
	case contentDoc:
		r.Text()
		if !lib0.IsObject(u.data[r.Pos():]) {
			r.Fail(errors.New("a subdocument's options are not an object"))
		}
		r.SkipAny()
	default:
		skipValue(r, kind)
	}
	rec.end = uint32(r.Pos())
}

const jsonUndefined = "undefined"

// skipValue checks one element as strictly as a JavaScript peer will.
func skipValue(r *lib0.Reader, kind content) {
	switch kind {
	case contentAny:
		r.SkipAny()
	case contentJSON:
		if text := r.Bytes(); string(text) != jsonUndefined {
			if err := lib0.CheckJSON(text); err != nil {
				r.Fail(err)
			}
		}
	case contentBinary:
		r.Bytes()
	case contentEmbed:
		r.JSON()
	case contentFormat:
		r.Text()
		r.JSON()
	case contentType:
		readTypeHeader(r)
	default:
		r.Fail(fmt.Errorf("unknown kind of content %d", kind))
	}
}

func readTypeHeader(r *lib0.Reader) (kind Kind, name []byte) {
	n := r.Uint()
	if n > uint64(KindXMLText) {
		r.Fail(fmt.Errorf("unknown kind of shared type %d", n))
	}
	if kind = Kind(n); kind.named() {
		name = r.Text()
	}
	return kind, name
}

// A parent is the place that a struct without origins names.
type parent struct {
	isRoot, keyed bool
	name, key     []byte
	id            ID
}

func readParent(r *lib0.Reader, info byte) (p parent) {
	if p.isRoot = r.Uint() == 1; p.isRoot {
		p.name = r.Text()
	} else {
		p.id = readID(r)
	}
	if p.keyed = info&infoKeyed != 0; p.keyed {
		p.key = r.Text()
	}
	return p
}

// trimmed returns a struct without its first n elements, and the content of the rest.
func (r record) trimmed(data []byte, client ClientID, n uint32) (record, []byte) {
	data = data[r.off:r.end]
	switch kind := r.content(); kind {
	case contentString:
		data = textFrom(data, r.length, n)
	case contentAny, contentJSON:
		values := lib0.NewReader(data)
		for range n {
			skipValue(&values, kind)
		}
		data = data[values.Pos():]
	default:
	}
	r.clock, r.length = r.clock+n, r.length-n
	if r.content() != contentGC {
		r.info, r.originClient, r.originClock = r.info|infoOrigin, client, r.clock-1
	}
	return r, data
}
