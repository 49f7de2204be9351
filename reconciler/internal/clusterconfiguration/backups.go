package clusterconfiguration

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup/settings"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
)

// ErrExternalEtcd says that the operator does not look after the cluster's etcd.
var ErrExternalEtcd = errors.New("this cluster has an external etcd, and the operator does not offer backups or restores for one, " +
	"nor any other work on its members. Use the tools with which that etcd is run")

// These are the most items that the CRD allows in the status.
const (
	maxListedBackups = 1024
	maxEtcdWarnings  = 16
)

// Backups is what a pass knows about etcd's backups. All of it comes from the spec and from the nodes' inspections, and none from
// the API's own storage, so a restore does not set it back.
type Backups struct {
	// Settings is nil if spec.etcd.backup is not set. Schedule is nil if there is none, or if the settings are Invalid.
	Settings *v1alpha1.EtcdBackup
	Schedule *backup.Schedule
	Invalid  error
	// All lists the backups on the nodes and in the store, newest first.
	All []v1alpha1.Backup
	// stored are the store's backups according to the newest listing.
	stored []v1alpha1.Backup
	// lastUpload is the report of the last upload, and lastUploader its node.
	lastUpload   *plan.StoreReport
	lastUploader string
}

func (c *Cluster) collectBackups() {
	b := &c.Backups
	b.Settings = c.Config.Spec.Etcd.Backup
	b.Invalid = c.checkBackupSettings()
	c.collectStore()
	byName := map[string]v1alpha1.Backup{}
	for _, stored := range b.stored {
		byName[stored.Name] = stored
	}
	for _, n := range c.Nodes {
		for _, local := range n.Inspection().Backups {
			if known, found := byName[local.Name]; found && known.Verified && !local.Verified {
				continue
			}
			local.Node = n.Object.Name
			byName[local.Name] = local
		}
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(byName))) {
		found := byName[name]
		found.InS3 = slices.ContainsFunc(b.stored, func(stored v1alpha1.Backup) bool { return stored.Name == name })
		found.Node = plan.Shorten(found.Node, 253)
		found.Note = plan.Shorten(found.Note, 1024)
		found.KubernetesVersion = plan.Shorten(found.KubernetesVersion, 128)
		b.All = append(b.All, found)
	}
}

func (c *Cluster) checkBackupSettings() (err error) {
	b := &c.Backups
	if b.Settings == nil {
		return nil
	}
	if c.HasExternalEtcd() {
		return fmt.Errorf("remove spec.etcd.backup: %w", ErrExternalEtcd)
	}
	b.Schedule, err = backup.CheckSettings(b.Settings)
	return err
}

// HasExternalEtcd reports whether kubeadm's configuration names an etcd that kubeadm does not run.
func (c *Cluster) HasExternalEtcd() bool {
	return c.Kubeadm != nil && c.Kubeadm.Facts.External(v1alpha1.ComponentEtcd)
}

// collectStore reads the nodes' reports about the store that the spec names.
func (c *Cluster) collectStore() {
	b := &c.Backups
	if b.S3() == nil {
		return
	}
	var newestListing plan.StoreReport
	for _, n := range c.Nodes {
		report := n.Inspection().Store
		if report == nil || report.Place != settings.Location(b.S3()).Place() {
			continue
		}
		if report.Listed.After(newestListing.Listed) {
			newestListing = *report
		}
		if b.lastUpload == nil || report.Tried.After(b.lastUpload.Tried) {
			b.lastUpload = report
			b.lastUploader = n.Object.Name
		}
	}
	b.stored = newestListing.Backups
}

// S3 returns the store in the spec, or nil.
func (b *Backups) S3() *v1alpha1.S3Store { return cmp.Or(b.Settings, &v1alpha1.EtcdBackup{}).S3 }

// Find returns the backup with that name, or nil.
func (b *Backups) Find(name string) *v1alpha1.Backup {
	return b.Newest(func(found v1alpha1.Backup) bool { return found.Name == name })
}

// Newest returns the newest backup that matches, or nil.
func (b *Backups) Newest(matches func(v1alpha1.Backup) bool) *v1alpha1.Backup {
	if at := slices.IndexFunc(b.All, matches); at >= 0 {
		return new(b.All[at])
	}
	return nil
}

// UploadProblem says why the last upload failed, or returns "".
func (b *Backups) UploadProblem() string {
	if b.lastUpload == nil || b.lastUpload.Problem == "" {
		return ""
	}
	return fmt.Sprintf("the last upload to the S3 store, from %s, failed: %s. The backups stay on the node, and the operator tries again by itself",
		b.lastUploader, b.lastUpload.Problem)
}

// Waiting returns a node's backups that the store should have and lacks, oldest first.
func (b *Backups) Waiting(n *nodeconfiguration.Node) []v1alpha1.Backup {
	return backup.ToUpload(n.Inspection().Backups, b.stored, b.Settings.Kept())
}

// NeedsUpload reports whether a usable node has backups that the S3 store lacks, or has to repeat an upload that failed.
func (c *Cluster) NeedsUpload(n *nodeconfiguration.Node) bool {
	b := &c.Backups
	return b.S3() != nil && nodeconfiguration.Ready(n.Object) && !c.Excludes(n.Object.Name) &&
		(len(b.Waiting(n)) > 0 || b.lastUploader == n.Object.Name && b.UploadProblem() != "")
}

// EtcdStatus returns the ClusterConfiguration's status.etcd.
func (c *Cluster) EtcdStatus() v1alpha1.EtcdStatus {
	b := &c.Backups
	status := v1alpha1.EtcdStatus{
		Members: c.EtcdMembers(), Backups: b.All[:min(len(b.All), maxListedBackups)], NextBackup: c.NextBackup, Restore: c.Restore,
		LastBackup: b.Newest(func(found v1alpha1.Backup) bool { return found.Verified }),
	}
	warnings := slices.Concat([]string{b.UploadProblem()}, c.BackupWarnings, memberWarnings(status.Members))
	if b.Invalid != nil {
		warnings = append(warnings, b.Invalid.Error())
	}
	for _, warning := range warnings {
		if warning != "" && len(status.Warnings) < maxEtcdWarnings {
			status.Warnings = append(status.Warnings, plan.Shorten(warning, 4096))
		}
	}
	return status
}
