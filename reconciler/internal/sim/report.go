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

// Add adds the outcome of one seed. The outcomes may be added in any order.
func (r *Report) Add(outcome Outcome) { r.outcomes = append(r.outcomes, outcome) }

// Violations returns the outcomes in which a promise was broken, sorted by seed.
func (r *Report) Violations() []Outcome {
	r.sort()
	return slices.DeleteFunc(slices.Clone(r.outcomes), func(o Outcome) bool { return o.Violation == "" })
}

func (r *Report) sort() {
	slices.SortFunc(r.outcomes, func(a, b Outcome) int { return cmp.Compare(a.Seed, b.Seed) })
}

// expected returns the names of the events that a long run has to contain. A new command is expected as soon as the API declares
// it.
func expected() []string {
	names := []string{
		"fault: conflict", "fault: answer lost", "fault: request refused", "fault: unsynced data lost",
		"rollback: of kubelet", "rollback: with a stand-in", "rollback: or change ended by the reboot guard",
		"rollback: after probation of " + string(apiServer), "rollback: after probation of " + string(controllerManager),
	}
	names = append(names, "rollback: for lack of a verdict", "rollback: after a failed check of kubelet",
		"trial: Confirmed", "trial: TakenBack", "window: a change inside")
	for _, component := range v1alpha1.Components() {
		names = append(names, "rollback: of "+string(component), "rollback: after a failed check of "+string(component))
	}
	for _, fault := range slices.Concat(faultKinds, lastingFaults) {
		names = append(names, "fault: "+fault.name)
	}
	names = append(names, "restore: accepted", "restore: applied again", "restore on a node: NotRestored")
	for _, phase := range restorePhases {
		names = append(names, "restore phase: "+phase)
	}
	for _, action := range slices.Concat(actionKinds, operationActions) {
		names = append(names, "user: "+action.name)
	}
	for field := range reflect.TypeFor[v1alpha1.Command]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "changeAuthority" { // Only the seeds from firstAuthoritySeed on run this command.
			names = append(names, "command: "+name)
		}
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

// Missing returns the names of the expected events that never occurred.
func (r *Report) Missing() []string {
	tally := r.tally()
	return slices.DeleteFunc(expected(), func(name string) bool { return tally[name] > 0 })
}

// PrintTally prints how often each event occurred.
func (r *Report) PrintTally(out io.Writer) {
	tally := r.tally()
	for _, name := range slices.Sorted(maps.Keys(tally)) {
		_, _ = fmt.Fprintf(out, "%8d  %s\n", tally[name], name)
	}
}

// Summary returns the last line of a run. The digest in it covers every trace.
func (r *Report) Summary() string {
	violations := len(r.Violations())
	var digests []string
	for _, outcome := range r.outcomes {
		digests = append(digests, outcome.Digest)
	}
	return fmt.Sprintf("%d seeds, %d violations, digest %s", len(r.outcomes), violations, digest.Of(digests...))
}
