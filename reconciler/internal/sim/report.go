package sim

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
)

// Report adds up the outcomes of a run of seeds.
type Report struct {
	outcomes []Outcome
}

// Add takes the outcomes in any order.
func (r *Report) Add(outcome Outcome) { r.outcomes = append(r.outcomes, outcome) }

// Violations returns the outcomes that have one, by seed.
func (r *Report) Violations() []Outcome {
	r.sort()
	return slices.DeleteFunc(slices.Clone(r.outcomes), func(o Outcome) bool { return o.Violation == "" })
}

func (r *Report) sort() {
	slices.SortFunc(r.outcomes, func(a, b Outcome) int { return cmp.Compare(a.Seed, b.Seed) })
}

// expected returns what a long run has to contain. A new command in the API is expected as soon as it is declared.
func expected() []string {
	names := []string{
		"fault: conflict", "fault: answer lost", "fault: request refused", "fault: unsynced data lost",
		"rollback: of kubelet", "rollback: with a stand-in", "rollback: or change ended by the reboot guard",
		"rollback: after probation of " + string(apiServer), "rollback: after probation of " + string(controllerManager),
	}
	names = append(names, "rollback: for lack of a verdict", "rollback: after a failed check of kubelet", "trial: Confirmed", "trial: TakenBack", "window: a change inside")
	for _, component := range v1alpha1.Components() {
		names = append(names, "rollback: of "+string(component), "rollback: after a failed check of "+string(component))
	}
	for _, fault := range faultKinds {
		names = append(names, "fault: "+fault.name)
	}
	for _, action := range slices.Concat(actionKinds, operationActions) {
		names = append(names, "user: "+action.name)
	}
	for field := range reflect.TypeFor[v1alpha1.Command]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, "command: "+name)
	}
	return names
}

func (r *Report) tally() map[string]int {
	sum := map[string]int{}
	for _, outcome := range r.outcomes {
		for name, count := range outcome.Tally {
			sum[name] += count
		}
	}
	return sum
}

// Missing names what should have occurred and never did.
func (r *Report) Missing() []string {
	tally := r.tally()
	return slices.DeleteFunc(expected(), func(name string) bool { return tally[name] > 0 })
}

// PrintTally says how often each thing occurred.
func (r *Report) PrintTally(out io.Writer) {
	tally := r.tally()
	for _, name := range slices.Sorted(maps.Keys(tally)) {
		_, _ = fmt.Fprintf(out, "%8d  %s\n", tally[name], name)
	}
}

// Summary is the last line of a run. Its digest covers every trace.
func (r *Report) Summary() string {
	violations := len(r.Violations())
	var digests []string
	for _, outcome := range r.outcomes {
		digests = append(digests, outcome.Digest)
	}
	return fmt.Sprintf("%d seeds, %d violations, digest %s", len(r.outcomes), violations, digest.Of(digests...))
}
