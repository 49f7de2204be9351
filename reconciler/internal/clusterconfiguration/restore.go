package clusterconfiguration

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
)

// Restores returns the nodes' records of restores of etcd. A restore erases its own Operation, so only the nodes know about it.
func (c *Cluster) Restores() (all []plan.Restore) {
	for _, n := range c.Nodes {
		for _, r := range n.Inspection().Restores {
			// etcd's revision never falls, so a restore with a higher one belongs to a cluster that the machine was part of earlier.
			if r.Outcome != plan.Restored || r.Revision <= c.Revision {
				all = append(all, r)
			}
		}
	}
	return all
}

// FirstRevision returns what an object's status.firstRevision has to be. stored is the value that the status has now.
func FirstRevision(object metav1.Object, stored int64) int64 {
	return cmp.Or(stored, observe.Revision(object.GetResourceVersion()))
}

// CameBack reports whether an object with that first revision was in the data of the last restore. The restored etcd starts above
// every revision in its data, so the answer does not depend on any clock.
func (c *Cluster) CameBack(firstRevision int64) bool {
	return c.Restore != nil && firstRevision <= c.Restore.Revision
}

// configCameBack is false for a ClusterConfiguration that was created after the last restore.
func (c *Cluster) configCameBack() bool {
	return c.CameBack(FirstRevision(c.Config, c.Config.Status.FirstRevision))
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
	c.Restore = last
	if last != nil {
		last.Accepted = last.Accepted || c.Config.Spec.Rollout.AcceptRestore == last.ID || !c.configCameBack()
	}
}

// RestoreHold returns why the operator changes nothing after a restore, or "".
func (c *Cluster) RestoreHold() string {
	r := c.Restore
	if r == nil || r.Accepted {
		return ""
	}
	source := plan.OwnData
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
	if c.Config == nil || !c.configCameBack() {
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
