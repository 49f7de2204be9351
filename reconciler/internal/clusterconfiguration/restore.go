package clusterconfiguration

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

// Restores returns the nodes' records of restores of etcd. A restore erases its own Operation, so only the nodes know about it.
func (c *Cluster) Restores() (all []plan.Restore) {
	for _, n := range c.Nodes {
		all = append(all, n.Inspection().Restores...)
	}
	return all
}

// collectRestore finds the last restore. Each one starts at a higher revision than the one before, whatever the clocks say.
func (c *Cluster) collectRestore() {
	last := c.Config.Status.Etcd.Restore.DeepCopy()
	for _, r := range c.Restores() {
		if r.Outcome != plan.Restored || last != nil && r.Revision <= last.Revision {
			continue
		}
		last = &v1alpha1.RestoreStatus{ID: r.ID, Operation: r.Operation, Backup: r.Backup, Time: metav1.NewTime(r.Time), Revision: r.Revision}
		if r.Backup != "" {
			last.BackupTime = new(metav1.NewTime(r.BackupTime))
		}
	}
	if last != nil {
		// A ClusterConfiguration that was created after the restore did not come back with it.
		last.Accepted = last.Accepted || c.Config.Spec.Rollout.AcceptRestore == last.ID || c.Config.CreationTimestamp.After(last.Time.Time)
	}
	c.Restore = last
}

// RestoreHold returns why the operator changes nothing after a restore, or "".
func (c *Cluster) RestoreHold() string {
	r := c.Restore
	if r == nil || r.Accepted {
		return ""
	}
	source := "a member's own data"
	if r.BackupTime != nil {
		source = fmt.Sprintf("backup %s, so the specs are as they were at %s", r.Backup, r.BackupTime.UTC().Format(time.RFC3339))
	}
	return fmt.Sprintf("etcd was restored from %s. The operator changes nothing and takes no scheduled backups until you accept those specs. "+
		"Look at `kubectl kubeadm diff`, and edit the specs if you want to keep a later setting. Then run `kubectl kubeadm etcd accept`, "+
		"which sets spec.rollout.acceptRestore to %q", source, r.ID)
}

// JustRestored is true from the pass that learns of a restore until the restore is accepted. It is true in that first pass even
// if the spec, for example from git, accepts the restore already.
func (c *Cluster) JustRestored() bool {
	if c.Restore == nil || c.Config.CreationTimestamp.After(c.Restore.Time.Time) {
		return false
	}
	stored := c.Config.Status.Etcd.Restore
	return !c.Restore.Accepted || stored == nil || stored.ID != c.Restore.ID
}

// AfterRestoreOperation returns the name of the Operation that restarts the workers' services after the last restore, or "".
func (c *Cluster) AfterRestoreOperation() string {
	if c.Restore == nil {
		return ""
	}
	return "after-restore-" + c.Restore.ID
}
