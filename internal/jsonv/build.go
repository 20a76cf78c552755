package jsonv

import "strings"

// Object assembles an object. The zero Object is empty and ready to use.
type Object struct{ text strings.Builder }

// Add appends a member, unless v is absent. Keys must differ.
func (o *Object) Add(key string, v Value) {
	if v == "" {
		return
	}
	var quoted [64]byte
	o.text.Grow(len(key) + len(v) + len(`,"":}`))
	separate(&o.text, '{')
	o.text.Write(AppendQuote(quoted[:0], key))
	o.text.WriteByte(':')
	o.text.WriteString(string(v))
}

// Grow makes room for an object of about size bytes.
func (o *Object) Grow(size int) { o.text.Grow(size) }

// Value returns the object and empties o.
func (o *Object) Value() Value { return finish(&o.text, "{}") }

// With returns the object v with one member replaced, added last or, if member is
// absent, removed.
func (v Value) With(key string, member Value) Value {
	var o Object
	o.Grow(len(v) + len(key) + len(member) + len(`,"":}`))
	for k, value := range v.Members() {
		if k == key {
			value, member = member, ""
		}
		o.Add(k, value)
	}
	o.Add(key, member)
	return o.Value()
}

// Array assembles an array. The zero Array is empty and ready to use.
type Array struct{ text strings.Builder }

// Add appends an item, unless v is absent.
func (a *Array) Add(v Value) {
	if v == "" {
		return
	}
	a.text.Grow(len(v) + len(",]"))
	separate(&a.text, '[')
	a.text.WriteString(string(v))
}

// Value returns the array and empties a.
func (a *Array) Value() Value { return finish(&a.text, "[]") }

func separate(text *strings.Builder, open byte) {
	if text.Len() == 0 {
		text.WriteByte(open)
	} else {
		text.WriteByte(',')
	}
}

func finish(text *strings.Builder, empty Value) Value {
	if text.Len() == 0 {
		return empty
	}
	text.WriteByte(empty[1])
	v := Value(text.String())
	text.Reset()
	return v
}

// AppendIndent appends v as JSON.stringify(v, null, indent) prints it, with
// newline ending each line but the last. With no newline it appends v as it is.
// Deep nesting multiplies a text's size, so it gives up once dst outgrows limit.
func AppendIndent(dst []byte, v Value, indent, newline string, limit int) (out []byte, fits bool) {
	if newline == "" {
		return append(dst, v...), len(dst)+len(v) <= limit
	}
	depth := 0
	startLine := func() {
		dst = append(dst, newline...)
		for range depth {
			dst = append(dst, indent...)
		}
	}
	for i := 0; i < len(v) && len(dst) <= limit; i++ {
		switch c := v[i]; c {
		case '"':
			end := stringEnd(string(v), i)
			dst = append(dst, v[i:end]...)
			i = end - 1
		case '{', '[':
			dst = append(dst, c)
			if i+1 < len(v) && (v[i+1] == '}' || v[i+1] == ']') {
				i++
				dst = append(dst, v[i])
				continue
			}
			depth++
			startLine()
		case '}', ']':
			depth--
			startLine()
			dst = append(dst, c)
		case ',':
			dst = append(dst, c)
			startLine()
		case ':':
			dst = append(dst, ": "...)
		default:
			dst = append(dst, c)
		}
	}
	return dst, len(dst) <= limit
}
