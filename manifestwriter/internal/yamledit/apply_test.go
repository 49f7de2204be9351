package yamledit

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestApplyKeepsTheEncoding(t *testing.T) {
	inEveryEncoding(t, func(t *testing.T, store func(string) []byte) {
		got, err := Apply(store("a:\n    b: 😀\nunseen: 1\n"), []byte(`{"a":{"b":"😀"}}`), []byte(`{"a":{"b":"😀","c":{"d":"é"}}}`),
			func([]byte) error { return nil })
		if diff := cmp.Diff(store("a:\n    b: 😀\n    c:\n        d: é\nunseen: 1\n"), got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	})
}

func TestApplyReturnsNoTextThatCheckRefuses(t *testing.T) {
	refusal := errors.New("refused")
	got, err := Apply([]byte("a: 1\n"), []byte(`{"a":1}`), []byte(`{"a":2}`), func([]byte) error { return refusal })
	if got != nil || !errors.Is(err, refusal) {
		t.Errorf("got %q, %v", got, err)
	}
}
