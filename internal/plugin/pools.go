package plugin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/phrase"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

// sharedChange is a change that is the same on several nodes.
type sharedChange struct {
	reconciler.Change
	nodes []string
}

// byPool puts together the nodes of the same pools that would get the same change. Workers in no pool are put together only if they
// change in waves.
func byPool(changes []reconciler.Change) (shared []*sharedChange) {
	known := map[string]*sharedChange{}
	for _, c := range changes {
		alike := c
		alike.Node = ""
		alike.Refusal = strings.Replace(c.Refusal, " on "+c.Node+" ", " ", 1)
		key := digest.JSON(alike)
		if earlier := known[key]; earlier != nil && (len(c.Pools) > 0 || c.InWave) {
			earlier.Refusal = alike.Refusal
			earlier.nodes = append(earlier.nodes, c.Node)
			continue
		}
		known[key] = &sharedChange{c, []string{c.Node}}
		shared = append(shared, known[key])
	}
	return shared
}

func (c *sharedChange) where() string {
	pools := "no pool"
	switch len(c.Pools) {
	case 0:
	case 1:
		pools = "the pool " + c.Pools[0]
	default:
		pools = "the pools " + strings.Join(c.Pools, " and ")
	}
	switch {
	case len(c.nodes) > 1:
		return fmt.Sprintf("%d nodes in %s (%s)", len(c.nodes), pools, phrase.Some(c.nodes, mostListed))
	case len(c.Pools) > 0:
		return c.Node + " in " + pools
	}
	return c.Node
}

// mostListed is how many nodes in the same state are named.
const mostListed = 5

// summarisesWorkers reports whether status names only a few of the workers that are in the same state.
func (o *state) summarisesWorkers() bool {
	spec := o.Cluster.Spec
	return len(spec.Pools) > 0 || spec.Rollout.MaxUnavailableWorkers != nil
}

// listedNodes returns the nodes that get rows of their own, and a note for each state whose other workers do not.
func (s *summary) listedNodes() (listed []nodeSummary, notes []string) {
	count := map[string]int{}
	var reasons []string
	for _, node := range s.Nodes {
		_, controlPlane := node.Sync[v1alpha1.ComponentAPIServer]
		if !controlPlane && s.objects.summarisesWorkers() {
			count[node.Reason]++
		}
		if controlPlane || count[node.Reason] <= mostListed {
			listed = append(listed, node)
		} else if !slices.Contains(reasons, node.Reason) {
			reasons = append(reasons, node.Reason)
		}
	}
	for _, reason := range reasons {
		notes = append(notes, fmt.Sprintf("The table leaves out %d more workers in the state %s. To see all, run `kubectl get nodeconfigurations`.",
			count[reason]-mostListed, reason))
	}
	return listed, notes
}

func (s *summary) printPools(cmd *cobra.Command) {
	if len(s.Pools) == 0 {
		return
	}
	rows := []string{"", "POOL\tNODES\tIN SYNC\tCHANGING\tFAILED"}
	for _, p := range s.Pools {
		rows = append(rows, fmt.Sprintf("%s\t%d\t%d\t%d\t%d", p.Name, p.Nodes, p.InSync, p.Changing, p.Failed))
	}
	table(cmd, rows)
}
