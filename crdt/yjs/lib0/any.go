package lib0

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"unicode/utf8"
)

// Undefined is JavaScript's undefined.
type Undefined struct{}

// BigInt is a JavaScript BigInt, of which lib0 carries 64 bits.
type BigInt int64

const (
	tagBytes = 116 + iota
	tagArray
	tagObject
	tagString
	tagTrue
	tagFalse
	tagBigInt
	tagFloat64
	tagFloat32
	tagInt
	tagNull
	tagUndefined
)

// IsObject reports whether an encoded value is an object.
func IsObject(value []byte) bool { return len(value) > 0 && value[0] == tagObject }

// IsNested reports whether an encoded value is an object or an array.
func IsNested(value []byte) bool { return IsObject(value) || len(value) > 0 && value[0] == tagArray }

// SkipAny checks one value and moves past it, without allocating.
func (r *Reader) SkipAny() { r.skipAny(0) }

func (r *Reader) skipAny(depth int) {
	switch tag := r.Byte(); tag {
	case tagUndefined, tagNull, tagTrue, tagFalse:
	case tagInt:
		r.Int()
	case tagFloat32:
		r.bigEndian(4)
	case tagFloat64, tagBigInt:
		r.bigEndian(8)
	case tagString:
		r.Text()
	case tagBytes:
		r.Bytes()
	case tagArray, tagObject:
		if depth == MaxDepth {
			r.Fail(ErrDepth)
		}
		for n := r.Count(1); n > 0 && r.err == nil; n-- {
			if tag == tagObject {
				r.Text()
			}
			r.skipAny(depth + 1)
		}
	default:
		r.Fail(ErrTag)
	}
}

func (r *Reader) bigEndian(size int) (n uint64) {
	for range size {
		n = n<<8 | uint64(r.Byte())
	}
	return n
}

// Any reads one value as nil, Undefined, bool, float64, BigInt, string,
// []byte, []any or map[string]any. The value shares nothing with the input.
func (r *Reader) Any() any {
	start := *r
	if r.SkipAny(); r.err != nil {
		return nil
	}
	return start.checkedAny()
}

func (r *Reader) checkedAny() any {
	switch tag := r.Byte(); tag {
	case tagUndefined:
		return Undefined{}
	case tagTrue, tagFalse:
		return tag == tagTrue
	case tagInt:
		return float64(r.Int())
	case tagFloat32:
		return float64(math.Float32frombits(uint32(r.bigEndian(4))))
	case tagFloat64:
		return math.Float64frombits(r.bigEndian(8))
	case tagBigInt:
		return BigInt(r.bigEndian(8))
	case tagString:
		return string(r.Bytes())
	case tagBytes:
		return slices.Clone(r.Bytes())
	case tagArray:
		array := make([]any, r.Count(1))
		for i := range array {
			array[i] = r.checkedAny()
		}
		return array
	case tagObject:
		object := map[string]any{}
		for range r.Count(2) {
			key := string(r.Bytes())
			object[key] = r.checkedAny()
		}
		return object
	}
	return nil
}

// AppendAny appends a value of one of the types that Any returns, or an int.
// Object keys are sorted, so equal values give equal bytes.
func AppendAny(dst []byte, value any) ([]byte, error) { return appendAny(dst, value, 0) }

func appendAny(dst []byte, value any, depth int) (_ []byte, err error) {
	switch v := value.(type) {
	case nil:
		return append(dst, tagNull), nil
	case Undefined:
		return append(dst, tagUndefined), nil
	case bool:
		if v {
			return append(dst, tagTrue), nil
		}
		return append(dst, tagFalse), nil
	case int:
		if n := int64(v); n > MaxUint || n < -MaxUint {
			return nil, ErrRange
		}
		return appendNumber(dst, float64(v)), nil
	case float64:
		return appendNumber(dst, v), nil
	case BigInt:
		return binary.BigEndian.AppendUint64(append(dst, tagBigInt), uint64(v)), nil
	case string:
		if !utf8.ValidString(v) {
			return nil, ErrUTF8
		}
		return AppendBytes(append(dst, tagString), v), nil
	case []byte:
		return AppendBytes(append(dst, tagBytes), v), nil
	case []any:
		if depth == MaxDepth {
			return nil, ErrDepth
		}
		dst = AppendUint(append(dst, tagArray), uint64(len(v)))
		for _, element := range v {
			if dst, err = appendAny(dst, element, depth+1); err != nil {
				return nil, err
			}
		}
		return dst, nil
	case map[string]any:
		if depth == MaxDepth {
			return nil, ErrDepth
		}
		dst = AppendUint(append(dst, tagObject), uint64(len(v)))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if !utf8.ValidString(key) {
				return nil, ErrUTF8
			}
			if dst, err = appendAny(AppendBytes(dst, key), v[key], depth+1); err != nil {
				return nil, err
			}
		}
		return dst, nil
	}
	return nil, fmt.Errorf("%w: %T", ErrTag, value)
}

func appendNumber(dst []byte, n float64) []byte {
	switch {
	case n == math.Trunc(n) && math.Abs(n) <= math.MaxInt32:
		return AppendInt(append(dst, tagInt), int64(n))
	case float64(float32(n)) == n:
		return binary.BigEndian.AppendUint32(append(dst, tagFloat32), math.Float32bits(float32(n)))
	}
	return binary.BigEndian.AppendUint64(append(dst, tagFloat64), math.Float64bits(n))
}
