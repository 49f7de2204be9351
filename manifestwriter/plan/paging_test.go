package plan

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
)

// noisy returns an inspection that compresses to more than half of that size.
func noisy(size int) *Inspection {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(digest.Of(strconv.Itoa(text.Len())))
	}
	return withProblem(text.String())
}

func withProblem(text string) *Inspection {
	return &Inspection{Version: Version, Manifests: map[v1alpha1.Component]Manifest{v1alpha1.ComponentEtcd: {Problem: text}}}
}

func TestPagesFitAndAssemble(t *testing.T) {
	want := noisy(100 << 10)
	pages, err := want.Pages()
	if err != nil || len(pages) < 10 {
		t.Fatalf("got %d pages and %v", len(pages), err)
	}
	for i, page := range pages {
		if data, err := json.Marshal(page); err != nil || len(data) > MessageLimit || page.Count != len(pages) {
			t.Errorf("page %d of %d has %d bytes: %v", i, page.Count, len(data), err)
		}
	}
	if got, err := Assemble(pages); err != nil || !cmp.Equal(want, got) {
		t.Errorf("the pages do not give the inspection back: %v", err)
	}

	later, err := noisy(99 << 10).Pages()
	if err != nil {
		t.Fatal(err)
	}
	for name, pages := range map[string][]Page{
		"none": nil, "one missing": pages[1:], "of two inspections": slices.Concat(pages[:1], later[1:]),
	} {
		if _, err := Assemble(pages); err == nil {
			t.Errorf("%s: the pages were assembled, want an error", name)
		}
	}
}

// Each page comes from another Job, and etcd takes writes in between. The lengths cover every amount of room on the last page.
func TestPagesAssembleWhileEtcdGrows(t *testing.T) {
	for length := pageBytes / 2; length < 4*pageBytes; length += 17 {
		var found *Inspection
		var fetched []Page
		for size := int64(9); len(fetched) == 0 || len(fetched) < fetched[0].Count; size = min(size*100_000, 899_999_999_999) {
			found = noisy(length)
			found.DatabaseBytes = size
			found.Etcd = &EtcdHealth{Members: []EtcdMember{{Name: "a", Size: size, InUse: size - 1}, {Name: "b", Size: size + 1, InUse: size - 2}}}
			pages, err := found.Pages()
			if err != nil {
				t.Fatal(err)
			}
			fetched = append(fetched, pages[len(fetched)])
			if data, err := json.Marshal(pages[len(fetched)-1]); err != nil || len(data) > MessageLimit {
				t.Fatalf("with %d bytes of text, a page has %d bytes: %v", length, len(data), err)
			}
		}
		if got, err := Assemble(fetched); err != nil || !cmp.Equal(found, got) || got.Etcd.Members[1].InUse == 0 {
			t.Fatalf("with %d bytes of text, the pages do not give the last inspection back: %v", length, err)
		}
	}
}

func TestOversizedInspectionIsRefused(t *testing.T) {
	for _, inspection := range []*Inspection{noisy(2 * MaxPages * pageBytes), withProblem(strings.Repeat("a", maxInspectionBytes))} {
		if _, err := inspection.Pages(); err == nil || !strings.Contains(err.Error(), "too large") {
			t.Errorf("got %v", err)
		}
	}
}
