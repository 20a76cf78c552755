package config

import (
	"encoding"
	"reflect"
	"strings"
)

// setting is one key of a struct, named by its `yaml` tag.
type setting struct {
	key   string
	field reflect.StructField
}

func settingsOf(t reflect.Type) []setting {
	var settings []setting
	for field := range t.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" {
			settings = append(settings, setting{key, field})
		}
	}
	return settings
}

// section returns the struct type behind t, if t is written as a mapping of settings.
func section(t reflect.Type) (reflect.Type, bool) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t, t.Kind() == reflect.Struct && !isText(t)
}

func isText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// paths lists the dotted keys of t, down to values and lists.
func paths(t reflect.Type) []string {
	var all []string
	for _, s := range settingsOf(t) {
		inner, nested := section(s.field.Type)
		if !nested {
			all = append(all, s.key)
			continue
		}
		for _, path := range paths(inner) {
			all = append(all, s.key+"."+path)
		}
	}
	return all
}

// lookup returns the field of a struct at a dotted key, and makes the sections
// on the way to it.
func lookup(v reflect.Value, path string) (reflect.Value, bool) {
	key, rest, nested := strings.Cut(path, ".")
	v = allocate(v)
	for _, s := range settingsOf(v.Type()) {
		if s.key == key && nested {
			return lookup(v.FieldByIndex(s.field.Index), rest)
		} else if s.key == key {
			return v.FieldByIndex(s.field.Index), true
		}
	}
	return reflect.Value{}, false
}

func allocate(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		v.Set(reflect.New(v.Type().Elem()))
	}
	return reflect.Indirect(v)
}
