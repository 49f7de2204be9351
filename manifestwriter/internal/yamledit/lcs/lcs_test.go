package lcs

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		from, to string
		want     []int
	}{
		{"", "ab", []int{-1, -1}},
		{"ab", "", []int{}},
		{"abc", "ac", []int{0, 2}},
		{"aa", "aaa", []int{0, 1, -1}},
		{"zabc", "abcz", []int{1, 2, 3, -1}},
		{"axbycz", "aqbcrz", []int{0, -1, 2, 4, -1, 5}},
	} {
		if diff := cmp.Diff(c.want, Match([]byte(c.from), []byte(c.to))); diff != "" {
			t.Errorf("%q to %q: %s", c.from, c.to, diff)
		}
	}
}

func TestMatchOfHugeListsKeepsTheirEnds(t *testing.T) {
	const size = 100_000
	from, to := make([]int, size), make([]int, size)
	for i := 1; i < size-1; i++ {
		from[i], to[i] = i, -i
	}
	got := Match(from, to)
	if diff := cmp.Diff([]int{0, -1, size - 1}, []int{got[0], got[1], got[size-1]}); diff != "" {
		t.Error(diff)
	}
}
