package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/upgrade"
)

// checksAtOnce limits how many nodes are checked at the same time, and so how many images are pulled at once.
const checksAtOnce = 10

// upgradeWorkflow returns the groups of an upgrade. The checks of every hop come first, so that nothing is changed unless the
// last hop can be reached.
func (o *operation) upgradeWorkflow(to *v1alpha1.UpgradeOperation) ([]v1alpha1.WorkflowGroup, error) {
	versions := upgrade.VersionsOf(o.Cluster)
	hops, err := versions.Route(*to)
	if err != nil {
		return nil, err
	}
	controlPlane := onControlPlane(v1alpha1.NodeSelector{})
	localEtcd := !o.Kubeadm.Facts.External(v1alpha1.ComponentEtcd)

	preflight := v1alpha1.Command{Preflight: &v1alpha1.PreflightCommand{Upgrade: to}}
	checks := []v1alpha1.WorkflowGroup{checking("preflight", controlPlane, preflight)}
	drain := v1alpha1.Command{Drain: v1alpha1.KubeletUpgrade{}.Over(v1alpha1.KubeletUpgrade{}).Drain}
	checks = append(checks, checking("check-drains", v1alpha1.NodeSelector{}, drain))
	if localEtcd {
		checks = append(checks, checking("check-disks", controlPlane, backupCommand))
	}
	// If an earlier pass has already created the group check-certificates, keep it, even if the spec has changed since.
	renew := v1alpha1.Command{RenewCertificates: &v1alpha1.NoOptions{}}
	renews := o.RenewsCertificates(to) || o.groups[o.object.Name+".check-certificates"] != nil
	if renews {
		checks = append(checks, checking("check-certificates", controlPlane, renew))
	}
	var work []v1alpha1.WorkflowGroup
	for i, patchesEtcd := range versions.PatchesEtcd(hops) {
		name := func(what string) string { return fmt.Sprintf("%s-1-%d", what, kubeadm.Number(hops[i]).Minor()) }
		part := func(part v1alpha1.Part) v1alpha1.Command {
			return v1alpha1.Command{UpgradeComponent: &v1alpha1.UpgradeComponentCommand{Component: part, Version: hops[i]}}
		}
		var rehearsed []v1alpha1.Command
		each := func(what string, commands ...v1alpha1.Command) {
			work = append(work, serial(name(what), controlPlane, v1alpha1.NodeFilterAll, commands...))
			rehearsed = append(rehearsed, commands...)
		}
		once := func(what string, commands ...v1alpha1.Command) {
			work = append(work, serial(name(what), controlPlane, v1alpha1.NodeFilterHead, commands...))
		}
		if localEtcd {
			once("snapshot", backupCommand) // Approvals in users' files quote the name of the group.
			if patchesEtcd {
				each("etcd-patch", part(v1alpha1.PartEtcdPatch))
			}
			each("etcd", part(v1alpha1.Part(v1alpha1.ComponentEtcd)))
		}
		each("api-servers", part(v1alpha1.Part(v1alpha1.ComponentAPIServer)))
		each("controllers", part(v1alpha1.Part(v1alpha1.ComponentControllerManager)), part(v1alpha1.Part(v1alpha1.ComponentScheduler)))
		if renews && i == len(hops)-1 { // Renew before the kubelets are upgraded, because those may wait for a person for days.
			work = append(work, serial("certificates", controlPlane, v1alpha1.NodeFilterAll, renew))
		}
		once("cluster", part(v1alpha1.PartKubeadm), part(v1alpha1.PartKubeProxy))
		kubelet := v1alpha1.Command{UpgradeKubelet: &v1alpha1.UpgradeKubeletCommand{Version: hops[i]}}
		work = append(work, serial(name("kubelets"), v1alpha1.NodeSelector{}, v1alpha1.NodeFilterAll,
			drain, part(v1alpha1.PartKubeletFiles), kubelet, v1alpha1.Command{Uncordon: &v1alpha1.NoOptions{}}))
		once("coredns", part(v1alpha1.PartCoreDNS))
		checks = append(checks,
			checking(name("rehearse"), controlPlane, append(rehearsed, part(v1alpha1.PartCoreDNS))...),
			checking(name("check-nodes"), v1alpha1.NodeSelector{}, part(v1alpha1.PartKubeProxy), part(v1alpha1.PartKubeletFiles), kubelet))
	}
	if o.dryRun() {
		return checks, nil
	}
	return append(checks, work...), nil
}

func checking(name string, nodes v1alpha1.NodeSelector, commands ...v1alpha1.Command) v1alpha1.WorkflowGroup {
	g := serial(name, nodes, v1alpha1.NodeFilterAll, commands...)
	g.Strategy = v1alpha1.StrategyParallel
	g.MaxUnavailable = checksAtOnce
	g.Template.CheckOnly = true
	return g
}

// kubeletRelease returns the release to which an upgrade's task upgrades a kubelet, or for which it tries a drain. It returns ""
// for any other task.
func (o *operation) kubeletRelease(template v1alpha1.TaskTemplate) (release v1alpha1.Version) {
	if o.object.Spec.Upgrade == nil {
		return ""
	}
	for _, c := range template.Commands {
		switch {
		case c.UpgradeKubelet != nil:
			return c.UpgradeKubelet.Version
		case c.Drain != nil:
			release = o.object.Spec.Upgrade.Version
		}
	}
	return release
}

// lagging limits an upgrade's group to the nodes whose kubelets it would upgrade, so that no other node is drained.
func (o *operation) lagging(ctx context.Context, names []string, template v1alpha1.TaskTemplate) ([]string, error) {
	release := o.kubeletRelease(template)
	if release == "" {
		return names, nil
	}
	nodes, err := o.AllNodes(ctx)
	lags := map[string]bool{}
	for i, node := range nodes {
		lags[node.Name] = upgrade.Lags(&nodes[i], release)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !lags[name] }), err
}

// kubeletPath returns the path at which a Job of the Operation last found the kubelet binary on the task's node, or "".
func (t *task) kubeletPath() string {
	found := t.findTask(func(other *task) bool { return other.node == t.node && other.status.KubeletPath != "" })
	if found == nil {
		return ""
	}
	return cmp.Or(t.status.KubeletPath, found.status.KubeletPath)
}

// lastBackup describes the last backup of etcd that the Operation has taken.
func (o *operation) lastBackup() string {
	text := "a backup of etcd from before the upgrade"
	for t := range o.allTasks() {
		for i, c := range t.status.Commands[:min(len(t.status.Commands), len(t.object.Spec.Commands))] {
			switch {
			case c.Phase != v1alpha1.PhaseSucceeded || t.dryRun():
			case c.Backup != nil:
				text = fmt.Sprintf("the backup on %s, with `kubectl kubeadm etcd restore %s`", t.node, c.Backup.Name)
			case t.object.Spec.Commands[i].SnapshotEtcd != nil: // An earlier release of the operator has started this upgrade.
				text = fmt.Sprintf("the snapshot on %s (%s)", t.node, c.Message)
			}
		}
	}
	return text
}
