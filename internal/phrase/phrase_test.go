package phrase

import "testing"

func TestSomeCountsWhatItLeavesOut(t *testing.T) {
	items := []string{"a", "b", "c", "d"}
	for count, want := range []string{"", "a", "a, b", "a, b and 1 more", "a, b and 2 more"} {
		if got := Some(items[:count], 2); got != want {
			t.Errorf("with %d items: got %q, want %q", count, got, want)
		}
	}
}
