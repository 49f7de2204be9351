package wave

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
)

func TestLimit(t *testing.T) {
	for _, test := range []struct {
		value         string
		workers, want int
	}{{"3", 100, 3}, {"10%", 5000, 500}, {"10%", 19, 1}, {"10%", 9, 1}, {"100%", 6, 6}, {"50%", 0, 1}} {
		if have := Limit(v1alpha1.Rollout{MaxUnavailableWorkers: new(intstr.Parse(test.value))}, test.workers); have != test.want {
			t.Errorf("%s of %d: want %d, have %d", test.value, test.workers, test.want, have)
		}
	}
	if have := Limit(v1alpha1.Rollout{}, 100); have != 0 {
		t.Errorf("with no limit: have %d", have)
	}
}

// change takes its pools from the letters of the node's name, so ab1 is in the pools a and b, and 1 is in none.
func change(node string) Change {
	return Change{Node: node, Pools: strings.Split(strings.TrimRight(node, "0123456789"), ""), What: "x"}
}

func admit(w *Wave, changes []Change) (admitted []Change) {
	for _, c := range changes {
		if w.Admits(c) {
			w.Add(c)
			admitted = append(admitted, c)
		}
	}
	return admitted
}

func TestWhoIsAdmitted(t *testing.T) {
	now := time.Now()
	for name, test := range map[string]struct {
		limit            int
		before           func(*Wave)
		candidates, want string
	}{
		"one of each pool":             {9, func(*Wave) {}, "a1 a2 b1 b2 1 2", "a1 b1 1"},
		"two pools count for both":     {9, func(*Wave) {}, "ab1 a1 b1 c1", "ab1 c1"},
		"the limit comes before pools": {2, func(*Wave) {}, "a1 b1 c1", "a1 b1"},
		"only the same pools vouch":    {9, func(w *Wave) { w.Succeeded(change("a0")) }, "a1 a2 a3 b1 b2", "a1 a2 b1"},
		"only the same change vouches": {9, func(w *Wave) { w.Succeeded(Change{"a0", []string{"a"}, "y"}) }, "a1 a2", "a1"},
		"a node that is down counts":   {2, func(w *Wave) { w.Unavailable("9", NotReady) }, "a1 b1", "a1"},
		"a drained node costs nothing": {1, func(w *Wave) { w.Unavailable("b1", Upgrading) }, "a1 b1", "b1"},
		"a retry uses the same node":   {9, func(w *Wave) { w.GoesFirst(change("a2")) }, "a1 a2 b1", "a2 b1"},
		"a retry blocks no other change": {1, func(w *Wave) {
			w.Unavailable("a1", Upgrading)
			w.GoesFirst(Change{"a2", []string{"a"}, "y"})
		}, "a1", "a1"},
		"a doubt stops only its own pool": {9, func(w *Wave) { w.InDoubt(change("a0"), NotReady) }, "a1 b1", "b1"},
		"a node has only one writer":      {9, func(w *Wave) { w.Succeeded(change("a0")) }, "a1 a1", "a1"},
		"the last wave is checked":        {9, (*Wave).Close, "a1", ""},
		"a wave is still starting": {9, func(w *Wave) {
			w.Ended(now)
			w.Running(change("a1"), now)
		}, "a2 b1", "b1"},
		"a member has ended": {9, func(w *Wave) {
			w.Ended(now.Add(time.Second))
			w.Running(change("a1"), now)
		}, "b1", ""},
	} {
		w := New(test.limit, Largest)
		test.before(w.Clone())
		test.before(w)
		var candidates []Change
		for node := range strings.FieldsSeq(test.candidates) {
			candidates = append(candidates, change(node))
		}
		var have []string
		for _, c := range admit(w.Clone(), candidates) {
			have = append(have, c.Node)
		}
		if strings.Join(have, " ") != test.want {
			t.Errorf("%s: want %q, have %q", name, test.want, have)
		}
		if len(admit(w, candidates)) != len(have) {
			t.Errorf("%s: adding to a clone has changed the original", name)
		}
	}
}

func TestBlockedNamesAFewWorkers(t *testing.T) {
	w := New(5, Largest)
	for i := range 5 {
		if why := w.Blocked(); why != "" {
			t.Fatalf("with %d workers down: %s", i, why)
		}
		w.Unavailable(fmt.Sprint("w-", i), NotReady)
	}
	if want := "(w-0 is not Ready, w-1 is not Ready, w-2 is not Ready and 2 more)"; !strings.Contains(w.Blocked(), want) {
		t.Errorf("want %q in %q", want, w.Blocked())
	}
}

func TestEveryRolloutEndsWithinItsLimits(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit := 1 + random.IntN(2*Largest)
		var waiting, done []Change
		for i := range 1 + random.IntN(3*Largest) {
			waiting = append(waiting, change(fmt.Sprint([]string{"", "a", "b", "ab"}[random.IntN(4)], i)))
		}
		limit = []int{limit, 20 + limit%20}[seed%2]
		for len(waiting) > 0 {
			w := New(limit, Largest)
			for _, c := range done {
				w.Succeeded(c)
			}
			members := admit(w, waiting)
			if len(members) == 0 || len(members) > min(limit, Largest) {
				t.Fatalf("seed %d: a wave has %d members, with the limit %d", seed, len(members), limit)
			}
			untried := map[string]int{}
			for _, c := range members {
				for _, pool := range c.pools() {
					if !w.HasSucceeded(c) {
						untried[pool]++
					}
					if untried[pool] > 1 {
						t.Fatalf("seed %d: two workers of the pool %q try a change that has not succeeded there", seed, pool)
					}
				}
			}
			done = append(done, members...)
			waiting = slices.DeleteFunc(waiting, func(c Change) bool { return w.members[c.Node] })
		}
	}
}
