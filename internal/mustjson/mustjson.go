// Package mustjson encodes values whose types cannot fail to encode.
package mustjson

import "encoding/json"

// Encode is json.Marshal. It panics on an error, so a json.RawMessage in value must
// have been checked.
func Encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
