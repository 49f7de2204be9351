// Package command has the table of the commands that a task can run, and the part of each command that runs in the manager.
package command

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// Row is all that the loop knows about a command.
type Row struct {
	// Name is the command's field in the API.
	Name string
	// Only, if set, limits the row to some of the parts that the command can name, such as the static pods.
	Only func(v1alpha1.Part) bool
	// Run is called in every pass until it ends the step, except while the step's Job is running. It must not wait.
	Run func(*Step, context.Context, *corev1.Node) error

	// ControlPlaneOnly is true if the command works on the files of a control-plane node.
	ControlPlaneOnly bool
	// RestartsItsComponent is true if the command restarts the component that it names. Restarts lists the other components that
	// the command always restarts. MayRestart lists every component that the command could make unavailable.
	RestartsItsComponent bool
	Restarts, MayRestart []v1alpha1.Component
	// NeedsAllInspected is true if the command relies on the manifests of every control-plane node.
	NeedsAllInspected bool
	// FollowsUp is true if Run has more to do once the Job has succeeded.
	FollowsUp bool
	// OnlyOnBackups, if set, reports whether the command's next or current Job works only on the backups of etcd, and so needs no
	// writer slot.
	OnlyOnBackups func(v1alpha1.CommandStatus) bool
	// AlsoInDryRun is true if the command does its real work in a dry run too, because that work is itself a check.
	AlsoInDryRun bool
	// OnlyWaits is true if the command only lets time pass. It needs no Node, and its time keeps running while the Operation is
	// paused.
	OnlyWaits bool
}

var (
	everyComponent = v1alpha1.Components()
	controllers    = []v1alpha1.Component{v1alpha1.ComponentControllerManager, v1alpha1.ComponentScheduler}
)

// table is searched from the top. docs/architecture.md shows how to add a row.
var table = []Row{
	{Name: "preflight", Run: (*Step).preflight},
	{Name: "drain", Run: (*Step).drain},
	{Name: "uncordon", Run: (*Step).uncordon},
	{Name: "wait", Run: (*Step).wait, OnlyWaits: true},
	{Name: "renewCertificates", Run: (*Step).renewCertificates, ControlPlaneOnly: true, Restarts: controllers, MayRestart: everyComponent},
	{Name: "restartComponent", Run: (*Step).inJob, ControlPlaneOnly: true, RestartsItsComponent: true},
	{Name: "snapshotEtcd", Run: (*Step).inJob, ControlPlaneOnly: true},
	{Name: "backupEtcd", Run: (*Step).backupEtcd, ControlPlaneOnly: true, FollowsUp: true, OnlyOnBackups: afterSaving},
	{Name: "uploadBackups", Run: (*Step).uploadBackups, ControlPlaneOnly: true, FollowsUp: true, OnlyOnBackups: always},
	{
		Name: "restoreEtcd", Only: isStep(v1alpha1.RestoreFetch), Run: inRestore((*Step).fetchBackup),
		ControlPlaneOnly: true, FollowsUp: true, OnlyOnBackups: always, AlsoInDryRun: true,
	},
	{Name: "restoreEtcd", Only: isStep(v1alpha1.RestoreCheck), Run: inRestore((*Step).checkRestore), ControlPlaneOnly: true},
	{Name: "restoreEtcd", Only: isStep(v1alpha1.RestoreStart), Run: inRestore((*Step).startRestore), ControlPlaneOnly: true, FollowsUp: true},
	{Name: "restoreEtcd", Run: (*Step).restartServices},
	{Name: "defragmentEtcd", Run: (*Step).defragmentEtcd, ControlPlaneOnly: true, MayRestart: []v1alpha1.Component{v1alpha1.ComponentEtcd}},
	{Name: "replaceEtcdMember", Run: (*Step).replaceEtcdMember, ControlPlaneOnly: true, FollowsUp: true},
	{Name: "removeEtcdMember", Run: (*Step).removeEtcdMember, ControlPlaneOnly: true},
	{
		Name: "changeAuthority", Only: isAuthorityStep(v1alpha1.AuthoritySigner), Run: inAuthority((*Step).changeAuthority),
		ControlPlaneOnly: true, Restarts: controllers[:1], MayRestart: controllers[:1],
	},
	// If a kubelet stays down, the cluster has to be able to do without its node.
	{Name: "changeAuthority", Only: isAuthorityStep(v1alpha1.AuthorityKubelet), Run: inAuthority((*Step).changeAuthority), MayRestart: everyComponent[:2]},
	{Name: "changeAuthority", Only: isAuthorityStep(v1alpha1.AuthorityCheck, v1alpha1.AuthorityRecheck), Run: inAuthority((*Step).changeAuthority)},
	{Name: "changeAuthority", Only: isAuthorityStep(v1alpha1.AuthorityProxyToken), Run: inAuthority((*Step).renewProxyToken)},
	{Name: "changeAuthority", Only: isAuthorityStep(v1alpha1.AuthorityPublish), Run: inAuthority((*Step).publishAuthority)},
	{Name: "changeAuthority", Only: isAuthorityStep(v1alpha1.AuthorityRestartAddons), Run: inAuthority((*Step).restartAddOns)},
	{Name: "changeAuthority", Only: isAuthorityStep(v1alpha1.AuthorityListPods), Run: inAuthority((*Step).listPods)},
	{Name: "changeAuthority", Run: inAuthority((*Step).changeAuthority), ControlPlaneOnly: true},
	{Name: "rewriteSecrets", Run: (*Step).rewriteSecrets, ControlPlaneOnly: true, NeedsAllInspected: true},
	{Name: "upgradeComponent", Only: isStaticPod, Run: withinSkew((*Step).upgradeStaticPod), ControlPlaneOnly: true, RestartsItsComponent: true},
	{Name: "upgradeComponent", Only: is(v1alpha1.PartKubeletFiles), Run: withinSkew((*Step).upgradeKubeletFiles), FollowsUp: true},
	{Name: "upgradeComponent", Only: is(v1alpha1.PartKubeadm), Run: withinSkew((*Step).recordVersion)},
	{Name: "upgradeComponent", Run: withinSkew((*Step).upgradeAddOn)},
	// A kubelet of another version may restart every static pod.
	{Name: "upgradeKubelet", Run: withinSkew((*Step).upgradeKubelet), MayRestart: everyComponent, FollowsUp: true},
}

// Purpose returns the purpose of the command's next or current Job.
func (r Row) Purpose(status v1alpha1.CommandStatus, dryRun bool) work.Purpose {
	switch {
	case r.OnlyOnBackups != nil && r.OnlyOnBackups(status):
		return work.Backups
	case dryRun:
		return work.CommandCheck
	}
	return work.Command
}

func isStaticPod(part v1alpha1.Part) bool { return part.Component() != "" }

func is(wanted v1alpha1.Part) func(v1alpha1.Part) bool {
	return func(part v1alpha1.Part) bool { return part == wanted }
}

// For returns a command's row. If the command restarts the component that it names, Restarts and MayRestart hold that component.
// An unknown command gets a row whose Run fails the step.
func For(c v1alpha1.Command) Row {
	part := v1alpha1.Part(c.Subject())
	for _, row := range table {
		if row.Name != c.Name() || row.Only != nil && !row.Only(part) {
			continue
		}
		if row.RestartsItsComponent {
			row.Restarts = []v1alpha1.Component{part.Component()}
			row.MayRestart = row.Restarts
		}
		return row
	}
	return Row{Run: (*Step).unknown}
}

func (s *Step) unknown(context.Context, *corev1.Node) error {
	s.Fail("this release of the operator does not know the command. Install a later release to run it")
	return nil
}
