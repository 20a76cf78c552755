package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"time"
)

// A backup is the line `lanyard backup 1`, a Header as JSON, the rows of each table
// in the header's order, and the SHA-256 of all that.
//
// A row is markRow and a value for each column. markEnd follows a table's last row.
// A value is markNull, or markValue and then a varint (integer, boolean) or a
// varint length and that many bytes (text, bytes, and the header).
const (
	magic         = "lanyard backup "
	formatVersion = "1\n"

	markEnd, markRow    = 0, 1
	markNull, markValue = 0, 1
)

// Header says what a backup holds.
type Header struct {
	Taken time.Time `json:"taken"`
	// Release is the version of the program that wrote it.
	Release string   `json:"release"`
	Schemas []Schema `json:"schemas"`
}

var errDamaged = errors.New("the backup is damaged or cut short: use another copy")

// encoder leaves write errors to its buffer, which repeats the first one.
type encoder struct {
	out    io.Writer
	buffer *bufio.Writer
	sum    hash.Hash
}

func newEncoder(out io.Writer, header Header) (*encoder, error) {
	e := &encoder{out: out, sum: sha256.New()}
	e.buffer = bufio.NewWriterSize(io.MultiWriter(out, e.sum), bufferBytes)
	_, _ = e.buffer.WriteString(magic + formatVersion)
	text, err := json.Marshal(header)
	e.bytes(text)
	return e, err
}

func (e *encoder) number(n int64) {
	_, _ = e.buffer.Write(binary.AppendVarint(e.buffer.AvailableBuffer(), n))
}

func (e *encoder) bytes(data []byte) {
	e.number(int64(len(data)))
	_, _ = e.buffer.Write(data)
}

// row takes the values that a cursor gives.
func (e *encoder) row(values []any) error {
	err := e.buffer.WriteByte(markRow)
	for _, value := range values {
		if value == nil {
			e.number(markNull)
			continue
		}
		e.number(markValue)
		switch value := value.(type) {
		case int64:
			e.number(value)
		case bool:
			e.number(bit(value))
		case string:
			e.bytes([]byte(value))
		case []byte:
			e.bytes(value)
		}
	}
	return err
}

func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func (e *encoder) endTable() error { return e.buffer.WriteByte(markEnd) }

func (e *encoder) finish() error {
	if err := e.buffer.Flush(); err != nil {
		return err
	}
	_, err := e.out.Write(e.sum.Sum(nil))
	return err
}

// decoder hashes what it has read, which cannot fail. After an error it reads zeros, and keeps the error.
type decoder struct {
	in *bufio.Reader
	// seen gathers small reads for sum.
	seen *bufio.Writer
	sum  hash.Hash
	// taken counts the bytes of texts and of binary values.
	taken int64
	err   error
}

func newDecoder(in io.Reader) (d *decoder, header Header, err error) {
	d = &decoder{in: bufio.NewReaderSize(in, bufferBytes), sum: sha256.New()}
	d.seen = bufio.NewWriter(d.sum)
	if string(d.take(int64(len(magic)))) != magic {
		if d.err != nil && !errors.Is(d.err, errDamaged) {
			return nil, header, d.err
		}
		return nil, header, errors.New("this is not a file that `lanyard backup` wrote; if it is compressed or encrypted, undo that first")
	}
	if version := d.take(int64(len(formatVersion))); d.err == nil && string(version) != formatVersion {
		return nil, header, errors.New("the backup's format is not version 1: a newer release wrote it, or it was copied as text")
	}
	if json.Unmarshal(d.bytes(maxHeaderBytes), &header) != nil {
		d.fail(errDamaged)
	}
	return d, header, d.err
}

func (d *decoder) fail(err error) {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errDamaged
	}
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) take(n int64) []byte {
	data := make([]byte, n)
	if d.err == nil {
		_, err := io.ReadFull(d.in, data)
		d.fail(err)
		_, _ = d.seen.Write(data)
		d.taken += n
	}
	if d.err != nil {
		clear(data)
	}
	return data
}

func (d *decoder) ReadByte() (b byte, err error) {
	if d.err == nil {
		if b, err = d.in.ReadByte(); err != nil {
			d.fail(err)
		}
		_ = d.seen.WriteByte(b)
	}
	return b, d.err
}

func (d *decoder) number() int64 {
	n, err := binary.ReadVarint(d)
	if err != nil {
		d.fail(errDamaged)
		return 0
	}
	return n
}

func (d *decoder) bytes(limit int64) []byte {
	n := d.number()
	if n < 0 || n > limit {
		d.fail(errDamaged)
		return nil
	}
	return d.take(n)
}

// appendRow adds the values of a table's next row. It returns false after the last, or an error.
func (d *decoder) appendRow(values []any, table Table) ([]any, bool) {
	if mark, _ := d.ReadByte(); mark != markRow {
		if mark != markEnd {
			d.fail(errDamaged)
		}
		return values, false
	}
	for _, column := range table.Columns {
		i := len(values)
		values = append(values, nil)
		if d.number() == markNull {
			continue
		}
		switch column.Kind {
		case kindInteger:
			values[i] = d.number()
		case kindBoolean:
			values[i] = d.number() != 0
		case kindText:
			values[i] = string(d.bytes(maxValueBytes))
		case kindBytes:
			values[i] = d.bytes(maxValueBytes)
		}
	}
	return values, d.err == nil
}

// skip reads past a part's tables.
func (d *decoder) skip(schema Schema) {
	for _, table := range schema.Tables {
		var row []any
		for more := true; more; {
			row, more = d.appendRow(row[:0], table)
		}
	}
}

func (d *decoder) finish() error {
	_ = d.seen.Flush()
	want := d.sum.Sum(nil)
	if !bytes.Equal(d.take(sha256.Size), want) {
		d.fail(errDamaged)
	}
	if _, err := d.in.ReadByte(); err == nil {
		d.fail(fmt.Errorf("there is more after its end: %w", errDamaged))
	}
	return d.err
}
