// Package digest makes the short fingerprints that name revisions, changes and Jobs, and that stand in for secrets.
// They are stored in status and on nodes, so the way in which they are computed never changes.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
)

// Of returns 16 hex digits that depend on every part, and on where each one ends.
func Of(parts ...string) string {
	var input []byte
	for _, part := range parts {
		input = fmt.Appendf(input, "%d:%s", len(part), part)
	}
	sum := sha256.Sum256(input)
	return hex.EncodeToString(sum[:8])
}

// JSON returns the digest of a value's JSON form. It panics on a type that has none, which is a programming error.
func JSON[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("digest of %T: %v", value, err))
	}
	return Of(string(data))
}

var hidden = regexp.MustCompile(`sha256:[0-9a-f]{16}\b`)

// Hide returns what is shown in place of a value that may be secret. Empty and hidden values stay as they are, so
// that a manifest whose secrets were hidden on the node compares equal to the real one.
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
