package nodeconfiguration

import (
	"cmp"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// Inspection returns the node's last inspection, which may be out of date. It is empty if there has been none.
func (n *Node) Inspection() *plan.Inspection { return cmp.Or(n.record.Inspection, &plan.Inspection{}) }

// NoteBackupsJob records a Job that works on the node's backups of etcd, before the Job is created. That way the node is inspected
// afterwards even if the manager is killed just after it has stored the Job's result, or if the Job's Operation is deleted.
func (n *Node) NoteBackupsJob(job string) {
	if !slices.Contains(n.record.BackupsJobs, job) {
		n.record.BackupsJobs = append(n.record.BackupsJobs, job)
	}
}

// collectBackupsJobs asks for a new inspection once such a Job has ended or has been given up. The manifests stay Known.
func (n *Node) collectBackupsJobs() {
	r := &n.record
	before := len(r.BackupsJobs)
	r.BackupsJobs = slices.DeleteFunc(r.BackupsJobs, func(job string) bool {
		return !n.Jobs.Planned(job) || n.Jobs.Get(job).AnsweringPod() != nil
	})
	if len(r.BackupsJobs) < before {
		r.BackupsChanged = true
		r.Inspections++ // An inspection that is in progress may have read the backups too early.
	}
}

// BackupsKnown reports whether the node has been inspected since a Job last worked on its backups of etcd.
func (n *Node) BackupsKnown() bool { return n.Known() && !n.record.BackupsChanged }

// EtcdMember returns the etcd member in the node's manifest. It is empty if that is not known.
func (n *Node) EtcdMember() plan.Peer { return plan.PeerOf(n.etcdContainer()) }

// EtcdClientURL returns the URL at which other nodes reach the node's etcd member, or "".
func (n *Node) EtcdClientURL() string { return plan.ClientURLOf(n.etcdContainer()) }

func (n *Node) etcdContainer() *corev1.Container {
	pod := cmp.Or(n.Inspection().Pods()[v1alpha1.ComponentEtcd], &corev1.Pod{})
	member, _ := staticpod.Container(pod, string(v1alpha1.ComponentEtcd))
	return cmp.Or(member, &corev1.Container{})
}

// OtherDirectories returns the directories outside kubeadm's directory from which the node's components read files.
func (n *Node) OtherDirectories() (dirs []string) {
	for _, file := range kubeadm.HostFilesRead(n.Inspection().Pods()) {
		if _, within := staticpod.Within(kubeadm.Dir, file); !within && path.Dir(file) != "/" {
			dirs = append(dirs, path.Dir(file))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(dirs)))
}
