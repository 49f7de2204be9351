package yamledit

import (
	"slices"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/yamledit/lcs"
)

// slot is one entry of a collection as it is to be.
type slot struct {
	from          int  // the entry of the file that it is made from, or -1
	moved         bool // that entry changes its place in the order
	key           string
	before, after *value
}

// align decides what becomes of each entry of n, a collection that meant before
// and is to mean after. An entry that no slot is made from is removed.
func align(n *node, before, after *value) (slots []slot, removed []bool, err error) {
	if n.kind == yaml.MappingNode {
		slots, err = alignFields(n, before, after)
	} else {
		slots, err = alignItems(n, before, after)
	}
	if err != nil {
		return nil, nil, err
	}
	removed = slices.Repeat([]bool{true}, len(n.entries))
	for _, s := range slots {
		if s.from >= 0 {
			removed[s.from] = false
		}
	}
	for i, e := range n.entries {
		if removed[i] {
			if err := refuseAnchors(e.key, e.value); err != nil {
				return nil, nil, err
			}
		}
	}
	return slots, removed, nil
}

func alignFields(n *node, before, after *value) ([]slot, error) {
	var slots []slot
	lines := map[string]int{}
	for i, e := range n.entries {
		s := slot{from: i, key: e.key.text, before: before.field(e.key.text), after: after.field(e.key.text)}
		changed := !s.before.equal(s.after)
		if first, ok := lines[s.key]; ok && changed {
			return nil, duplicateKeyError(e.key, first)
		}
		if s.key == "<<" && e.key.style == 0 {
			return nil, sharedError(e.key.line, "a merge key")
		}
		lines[s.key] = e.key.line
		if !changed || s.after != nil {
			slots = append(slots, s)
		}
	}
	for _, s := range after.slots() {
		if _, written := lines[s.key]; written || before.field(s.key).equal(s.after) {
			continue
		}
		at := len(slots)
		for at > 0 && slots[at-1].key > s.key {
			at--
		}
		slots = slices.Insert(slots, at, s)
	}
	return slots, nil
}

func alignItems(n *node, before, after *value) ([]slot, error) {
	if before == nil || len(before.items) != len(n.entries) {
		return nil, unusualSyntax(n.line)
	}
	source := matchItems(before.items, after.items)
	order := make([]int, len(before.items))
	for i := range order {
		order[i] = i
	}
	inOrder := lcs.Match(order, source)

	slots := after.slots()
	for j, i := range source {
		if i >= 0 {
			slots[j].from = i
			slots[j].before = before.items[i]
			slots[j].moved = inOrder[j] < 0
		}
	}
	return slots, nil
}

// matchItems returns, for each item of after, the index of the item of before
// that it is, changed or not, or -1. Being the same item is what keeps its
// comments and unknown fields.
func matchItems(before, after []*value) []int {
	whole := func(v *value) string { return jsonLayout.flow(v, 0, "") }
	describe := func(items []*value) []string {
		var texts []string
		for _, v := range items {
			texts = append(texts, whole(v))
		}
		return texts
	}
	source := lcs.Match(describe(before), describe(after))

	// Unchanged items divide both lists into the same gaps.
	taken := make([]bool, len(before))
	gapBefore, gapAfter := make([]int, len(before)), make([]int, len(after))
	gap := 0
	for j, i := range source {
		gapAfter[j] = gap
		if i >= 0 {
			taken[i] = true
			gap++
		}
	}
	gap = 0
	for i := range before {
		gapBefore[i] = gap
		if taken[i] {
			gap++
		}
	}

	pair := func(identity func(*value) string, sameGap bool) {
		key := func(v *value, gap int) string {
			id := identity(v)
			if id != "" && sameGap {
				id += " " + strconv.Itoa(gap)
			}
			return id
		}
		free := map[string][]int{}
		for i, v := range before {
			if k := key(v, gapBefore[i]); k != "" && !taken[i] {
				free[k] = append(free[k], i)
			}
		}
		for j, v := range after {
			if k := key(v, gapAfter[j]); source[j] < 0 && len(free[k]) > 0 {
				source[j] = free[k][0]
				free[k] = free[k][1:]
				taken[source[j]] = true
			}
		}
	}
	for _, identity := range []func(*value) string{whole, mountPathOf, nameOf} {
		pair(identity, true)
		pair(identity, false)
	}
	pair(func(v *value) string {
		if nameOf(v) != "" {
			return ""
		}
		return "nameless"
	}, true)
	return source
}

func mountPathOf(v *value) string {
	if path := v.field("mountPath"); path != nil {
		return path.text
	}
	return ""
}

// nameOf returns the name of an object or of a command-line flag.
func nameOf(v *value) string {
	if name := v.field("name"); name != nil {
		return name.text
	}
	if strings.HasPrefix(v.text, "--") || strings.HasPrefix(v.text, "-") && strings.Contains(v.text, "=") {
		name, _, _ := strings.Cut(v.text, "=")
		return name
	}
	return ""
}
