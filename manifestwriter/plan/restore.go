package plan

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// RestorePodName is the name of the static pod that carries out a restore of etcd, or replaces a member.
const RestorePodName = "kubeadm-operator-restore"

// RestoreRequest is the part of a Request that concerns a restore of etcd.
type RestoreRequest struct {
	// ID identifies the attempt. It is the value that the user's approval quotes.
	ID        string `json:"id,omitempty"`
	Operation string `json:"operation,omitempty"`
	// Backup is the backup that has been fetched and verified on the Coordinator's node.
	Backup v1alpha1.CommandBackup `json:"backup"`
	// Coordinator is the member that restores the backup. The Followers then join it, and get the data from it. Coordinates is
	// true in the request for the Coordinator's node.
	Coordinator Peer   `json:"coordinator"`
	Followers   []Peer `json:"followers,omitempty"`
	Coordinates bool   `json:"coordinates,omitempty"`
	// Via, if set, asks only to replace this node's member. It lists client URLs of the other members.
	Via []string `json:"via,omitempty"`
	// DataDir is etcd's data directory on this node.
	DataDir string `json:"dataDir"`
	// Directories are those outside kubeadm's directory from which the components read files.
	Directories []string `json:"directories,omitempty"`
	// Pod is the restore pod: the static pod that carries the restore out.
	Pod *corev1.Pod `json:"pod,omitempty"`
}

// Peer is a member of etcd, as the other members see it.
type Peer struct {
	Name string `json:"name"`
	// URL is the member's peer URL.
	URL string `json:"url"`
}

// RestoreOutcome says how a restore of etcd ended on a node. It is empty until that is decided.
type RestoreOutcome string

// The outcomes of a restore.
const (
	// Restored means that the restore has passed its point of no return.
	Restored RestoreOutcome = "Restored"
	// Replaced means that the node's member has left the cluster, and has joined it again with a fresh copy of the data.
	Replaced RestoreOutcome = "Replaced"
	// NotRestored means that the node has its old data, and either runs it or is starting it again.
	NotRestored RestoreOutcome = "NotRestored"
)

// Restore is a node's record of one restore of etcd, or of one replacement of its member.
type Restore struct {
	ID        string `json:"id"`
	Operation string `json:"operation,omitempty"`
	// ReplacesMember is true if only this node's member is replaced, and the cluster keeps its data.
	ReplacesMember bool `json:"replacesMember,omitempty"`
	// Backup and BackupTime are empty for a restore from a member's own data.
	Backup     string    `json:"backup,omitempty"`
	BackupTime time.Time `json:"backupTime,omitzero"`
	// Time is when the restored data replaced the old data, by the coordinator's clock.
	Time time.Time `json:"time,omitzero"`
	// Revision is the revision at which the restored etcd starts. It is higher than that of every object in the restored data.
	Revision int64          `json:"revision,omitempty"`
	Outcome  RestoreOutcome `json:"outcome,omitempty"`
	// Message says why the outcome is NotRestored.
	Message string `json:"message,omitempty"`
}

// OwnData is what messages call the source of a restore that has no backup.
const OwnData = "a member's own data"

// PeerOf returns the member that an etcd container runs.
func PeerOf(member *corev1.Container) Peer {
	url, _, _ := strings.Cut(staticpod.FlagValue(member, "initial-advertise-peer-urls"), ",")
	return Peer{Name: staticpod.FlagValue(member, "name"), URL: url}
}

// ClientURLOf returns the URL at which other nodes reach the member that an etcd container runs.
func ClientURLOf(member *corev1.Container) string {
	url, _, _ := strings.Cut(staticpod.FlagValue(member, "advertise-client-urls"), ",")
	return url
}

// InitialCluster returns the members that an etcd container's flags list. Those that joined after it are missing.
func InitialCluster(member *corev1.Container) (all []Peer) {
	for entry := range strings.SplitSeq(staticpod.FlagValue(member, "initial-cluster"), ",") {
		if name, address, found := strings.Cut(entry, "="); found {
			all = append(all, Peer{Name: name, URL: address})
		}
	}
	return all
}
