package crdt

import (
	"maps"
	"slices"
	"strings"

	"github.com/lanyard-sso/lanyard/internal/jsonv"
)

// A register holds the last write to a property. An absent value is a removal.
type register struct {
	at    stamp
	value jsonv.Value
}

// registers holds a node's written properties. Most nodes have a few, which a
// list keeps in less memory than a map, and finds sooner.
type registers struct {
	list  []property
	index map[string]int // nil while a scan of list is quicker
}

type property struct {
	key string
	register
}

const fewRegisters = 16

// find returns a key's register, or nil. The pointer is good until the next put.
func (r *registers) find(key string) *register {
	if r.index != nil {
		if i, ok := r.index[key]; ok {
			return &r.list[i].register
		}
		return nil
	}
	for i := range r.list {
		// The first byte tells most keys apart, without a call.
		if p := &r.list[i]; len(p.key) == len(key) && (key == "" || p.key[0] == key[0] && p.key == key) {
			return &p.register
		}
	}
	return nil
}

// get returns a key's register, which is zero if it was never written.
func (r *registers) get(key string) register {
	if found := r.find(key); found != nil {
		return *found
	}
	return register{}
}

func (r *registers) put(key string, value register) {
	if found := r.find(key); found != nil {
		*found = value
		return
	}
	r.list = append(r.list, property{key, value})
	if len(r.list) > fewRegisters {
		for i := len(r.index); i < len(r.list); i++ {
			put(&r.index, r.list[i].key, i)
		}
	}
}

func (r *registers) remove(key string) {
	if r.find(key) == nil {
		return
	}
	i, last := r.index[key], len(r.list)-1
	if r.index == nil {
		i = slices.IndexFunc(r.list, func(p property) bool { return p.key == key })
	} else {
		r.index[r.list[last].key] = i
		delete(r.index, key)
	}
	r.list[i] = r.list[last]
	r.list = slices.Delete(r.list, last, last+1)
	if last <= fewRegisters {
		r.index = nil
	}
}

func (r *registers) clone() registers { return registers{slices.Clone(r.list), maps.Clone(r.index)} }

// sorted returns a copy of the list, in order of keys.
func (r *registers) sorted() []property {
	list := slices.Clone(r.list)
	slices.SortFunc(list, func(a, b property) int { return strings.Compare(a.key, b.key) })
	return list
}
