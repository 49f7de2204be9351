package plugin

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/internal/pool"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

// historyEntry is one earlier spec as it is printed. Values that may be secret are replaced by digests.
type historyEntry struct {
	Revision int64                 `json:"revision"`
	Time     time.Time             `json:"time"`
	Changed  []string              `json:"changed,omitempty"`
	WasReady bool                  `json:"wasReady,omitempty"`
	Settings v1alpha1.ControlPlane `json:"settings"`
	Pools    []v1alpha1.Pool       `json:"pools,omitempty"`
}

func historyCommand(k *connection) *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use: "history [NODE]", Short: "List the last ten revisions of the cluster's settings, or of one node's",
		Example: "  kubectl kubeadm rollout history\n  kubectl kubeadm rollout history cp-2 -o yaml",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: k.completeNodes,
		RunE: k.connected(func(cmd *cobra.Command, args []string) error {
			s, err := k.spec(cmd.Context(), args)
			if err != nil {
				return err
			}
			past, err := reconciler.History(cmd.Context(), k, deploy.Namespace, s.object)
			if err != nil {
				return err
			}
			entries := []historyEntry{}
			rows := []string{"REVISION\tSINCE\tCHANGED"}
			for i, p := range past {
				entry := historyEntry{
					Revision: p.Revision, Time: p.Time.UTC(), WasReady: p.WasReady,
					Changed: changedSince(past[max(0, i-1)], p), Settings: redacted(p.Settings), Pools: redactedPools(p.Pools),
				}
				entries = append(entries, entry)
				rows = append(rows, fmt.Sprintf("%d\t%s\t%s", p.Revision, entry.Time.Format(time.RFC3339), strings.Join(entry.Changed, "; ")))
			}
			return show(cmd, output, entries, func() {
				table(cmd, rows)
				sayLastReady(cmd, args, past)
			})
		}),
	}
	output.addFlag(cmd)
	return cmd
}

// sayLastReady prints the command that restores the last settings that were Ready, unless those are the current ones.
// node holds the node's name, or is empty for the cluster.
func sayLastReady(cmd *cobra.Command, node []string, past []reconciler.PastSpec) {
	for i, p := range slices.Backward(past) {
		if !p.WasReady {
			continue
		}
		if i < len(past)-1 {
			undo := strings.Join(append([]string{"kubectl kubeadm rollout undo"}, node...), " ")
			cmd.PrintErrf("Revision %d is the last that was Ready. To go back to it, run: %s --to-revision=%d\n", p.Revision, undo, p.Revision)
		}
		return
	}
}

func redacted(settings v1alpha1.ControlPlane) (shown v1alpha1.ControlPlane) {
	for _, component := range v1alpha1.Components() {
		*shown.For(component) = effective.Redact(*settings.For(component))
		effective.MergeSANs(component, &settings).Into(&shown)
	}
	shown.Etcd.Backup = settings.Etcd.Backup // It has only public keys, and the name of a Secret.
	shown.Etcd.AutoDefragment = settings.Etcd.AutoDefragment
	shown.Kubelet = kubelet.Effective(settings.Kubelet, v1alpha1.Kubelet{})
	shown.Proxy = proxy.Effective(settings.Proxy, v1alpha1.Proxy{})
	return shown
}

// redactedPools leaves out an invalid config, because that may have a field that holds a secret.
func redactedPools(pools []v1alpha1.Pool) (shown []v1alpha1.Pool) {
	for _, p := range pools {
		p.Kubelet.Config = kubelet.Effective(p.Kubelet, v1alpha1.Kubelet{}).Config
		p.Proxy = proxy.Effective(p.Proxy, v1alpha1.Proxy{})
		shown = append(shown, p)
	}
	return shown
}

func changedSince(from, to reconciler.PastSpec) []string {
	return append(changedFields(from.Settings, to.Settings), pool.Changed(from.Pools, to.Pools)...)
}

// changedFields lists the fields in which two specs differ, with one entry for each component.
func changedFields(from, to v1alpha1.ControlPlane) (all []string) {
	for _, component := range v1alpha1.Components() {
		a, b := *from.For(component), *to.For(component)
		fields := slices.Compact(slices.Sorted(slices.Values(slices.Concat(
			effective.Lacking(a, b), effective.Lacking(b, a),
			effective.SANsLacking(component, &from, &to), effective.SANsLacking(component, &to, &from)))))
		if !slices.Equal(a.Patches, b.Patches) {
			fields = append(fields, "patches")
		}
		if len(fields) > 0 {
			all = append(all, component.SpecField()+": "+strings.Join(fields, ", "))
		}
	}
	if fields := kubelet.Changed(from.Kubelet, to.Kubelet); len(fields) > 0 {
		all = append(all, "kubelet: "+strings.Join(fields, ", "))
	}
	if fields := proxy.Changed(from.Proxy, to.Proxy); len(fields) > 0 {
		all = append(all, "proxy: "+strings.Join(fields, ", "))
	}
	return all
}

func undoCommand(k *connection) *cobra.Command {
	var number int64
	cmd := &cobra.Command{
		Use: "undo [NODE]", Short: "Write earlier settings back into the spec",
		Long: `Write earlier settings back into the spec of the cluster, or of one node. They roll out like any edit, and the same guards apply.
This does not change spec.rollout, spec.etcd.backup, spec.etcd.autoDefragment, or the ConfigMaps and Secrets that delivered
files come from.`,
		Example: "  kubectl kubeadm rollout undo\n  kubectl kubeadm rollout undo --to-revision=3",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: k.completeNodes,
		RunE: k.connected(func(cmd *cobra.Command, args []string) error {
			return k.edit(cmd, args, func(s spec) (string, error) {
				past, err := reconciler.History(cmd.Context(), k, deploy.Namespace, s.object)
				if err != nil {
					return "", err
				}
				now := reconciler.PastSpec{Settings: *s.settings, Pools: *s.pools}
				for _, p := range slices.Backward(past) {
					if fields := changedSince(now, p); p.Revision == number || number == 0 && len(fields) > 0 {
						p.Settings.Etcd.Backup = s.settings.Etcd.Backup
						p.Settings.Etcd.AutoDefragment = s.settings.Etcd.AutoDefragment
						*s.settings = p.Settings
						*s.pools = p.Pools
						headline := fmt.Sprintf("%s has the settings of revision %d", s.name, p.Revision)
						return strings.Join(append([]string{headline}, fields...), "\n  "), nil
					}
				}
				return "", fmt.Errorf("%s has no such earlier settings. To see the saved revisions, run `kubectl kubeadm rollout history [NODE]`", s.name)
			})
		}),
	}
	cmd.Flags().Int64Var(&number, "to-revision", 0, "the revision to go back to (default: the newest one that differs from the current settings)")
	return cmd
}
