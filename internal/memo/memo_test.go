package memo

import (
	"errors"
	"strings"
	"testing"
)

func TestAResultIsComputedOnlyWhenItIsNotRemembered(t *testing.T) {
	cache := New[string](2)
	for i, step := range []struct {
		input           string
		fails, computes bool
	}{
		{input: "a|bc", computes: true},
		{input: "a|bc"},
		{input: "ab|c", computes: true}, // The same bytes in other parts are another input.
		{input: "x", fails: true, computes: true},
		{input: "a|bc"},
		{input: "x", computes: true},    // The error was not remembered.
		{input: "ab|c", computes: true}, // The cache had room for only two results.
	} {
		var parts [][]byte
		for part := range strings.SplitSeq(step.input, "|") {
			parts = append(parts, []byte(part))
		}
		computed := false
		result, err := cache.Get(func() (string, error) {
			computed = true
			if step.fails {
				return "", errors.New("it failed")
			}
			return step.input, nil
		}, parts...)
		if computed != step.computes || (err != nil) != step.fails || err == nil && result != step.input {
			t.Errorf("step %d, %+v: got %q and error %v, and computed is %t", i, step, result, err, computed)
		}
	}
}
