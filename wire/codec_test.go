package wire

import (
	"encoding/json"
	"reflect"
	"testing"
)

var flatMessages = []string{
	`{"q":12,"t":1893456000000,"kind":"ops","e":3,"c":"xUlYFGLdh5JaQUbqAm5qTVw8lG-dCJApSmc6KbPBJgs","i":"MqmcE9izfaVH2X_F","d":"AAAA","g":"AAAA"}`,
	`{"kind":"snap","covers":{"q":7,"head":"xUlYFGLdh5JaQUbqAm5qTVw8lG-dCJApSmc6KbPBJgs"},"d":"AAAA"}`,
	`{"k":"7","ctl":"ack","q":0,"tail":20}`,
}

const flatBento = `{"k":"a","p":1,"snap":1,"q":2,"i":"i","d":"d","g":"g"}`

func TestCommonMessagesAreReadDirectly(t *testing.T) {
	for _, text := range flatMessages {
		if !new(Message).decodeFlat([]byte(text)) {
			t.Error(text)
		}
	}
	if !new(BentoMessage).decodeFlat([]byte(flatBento)) {
		t.Error(flatBento)
	}
}

// A field that is added later must not be left out by the direct encoding.
func TestEveryFieldIsEncoded(t *testing.T) {
	var m Message
	var bento BentoMessage
	var each func(v reflect.Value)
	each = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Struct:
			for _, field := range v.Fields() {
				each(field)
			}
			return
		case reflect.Array:
			each(v.Index(0))
			return
		case reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		case reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
		case reflect.String:
			v.SetString(`"`)
			sameEncoding(t, &m, &bento)
			v.SetString("a")
		case reflect.Bool:
			v.SetBool(true)
		default:
			v.Set(reflect.ValueOf(1).Convert(v.Type()))
		}
		sameEncoding(t, &m, &bento)
		v.SetZero()
	}
	each(reflect.ValueOf(&m).Elem())
	each(reflect.ValueOf(&bento).Elem())
}

func sameEncoding(t *testing.T, m *Message, bento *BentoMessage) {
	t.Helper()
	if want, _ := json.Marshal(m); string(m.Encode()) != string(want) {
		t.Errorf("got %s, want %s", m.Encode(), want)
	}
	if want := bento.encodeJSON(); string(bento.Encode()) != string(want) {
		t.Errorf("got %s, want %s", bento.Encode(), want)
	}
}

// Whatever is read directly must mean the same to encoding/json.
func FuzzFlatDecoding(f *testing.F) {
	for _, text := range append(flatMessages, flatBento,
		`{}`, `{"q":01}`, `{"q":1,}`, `{"q":1}}`, `{"q":1.5}`, `{"q":"1"}`, `{"k":1}`, `{"e":4294967296}`, `{"t":9223372036854775808}`,
		`{"k":"a\"}`, `{"k":"\u0061"}`, `{"k":"a","k":"b"}`, `{"d":"AA\nAA"}`, "{\"d\":\"AA\nAA\"}", `{"k":"a`, `{"k"`, `{"p":1,"p":0}`,
		`{"covers":{}}`, `{"covers":{"q":1}`, `{"covers":{"q":{"q":1}}}`, `{"covers":"{"q":1}"}`, `{"covers":{"q":1},"covers":{"q":0}}`, `{"q":{"q":1}}`,
	) {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var got, want Message
		if got.decodeFlat(data) && (json.Unmarshal(data, &want) != nil || !reflect.DeepEqual(got, want)) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		var gotBento, wantBento BentoMessage
		if gotBento.decodeFlat(data) && (!wantBento.decodeJSON(data) || gotBento != wantBento) {
			t.Errorf("got %+v, want %+v", gotBento, wantBento)
		}
		sameEncoding(t, &want, &wantBento)
		if m, err := DecodeBentoMessage(data); err == nil {
			if _, err := DecodeBentoMessage(m.Encode()); err != nil {
				t.Errorf("%s does not decode", m.Encode())
			}
		}
	})
}
