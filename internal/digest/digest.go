// Package digest computes the short fingerprints that name revisions, changes and Jobs, and that are shown instead of secrets.
// Digests are stored in status and on nodes, so the way in which they are computed must never change.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
)

// Of returns 16 hex digits. They depend on the content of the parts and on their boundaries, so ("a", "bc") and ("ab", "c")
// differ.
func Of(parts ...string) string {
	var input []byte
	for _, part := range parts {
		input = strconv.AppendInt(input, int64(len(part)), 10)
		input = append(append(input, ':'), part...)
	}
	sum := sha256.Sum256(input)
	return hex.EncodeToString(sum[:8])
}

// JSON returns the digest of a value's JSON form. It panics if the value cannot be encoded, which is a programming error.
func JSON[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("digest of %T: %v", value, err))
	}
	return Of(string(data))
}

var hidden = regexp.MustCompile(`sha256:[0-9a-f]{16}\b`)

// Hide returns the text to show instead of a value that may be secret. It does not change a value that is empty or already
// hidden, so that a manifest whose secrets were hidden on the node still compares equal to the real one.
func Hide(value string) string {
	if hidden.FindString(value) == value {
		return value
	}
	return "sha256:" + Of(value)
}

// ContainsHidden reports whether text holds something that Hide returned.
func ContainsHidden(text string) bool {
	return hidden.MatchString(text)
}
