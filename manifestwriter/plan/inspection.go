package plan

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/encryption"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
)

// Inspection is what was found on a node.
type Inspection struct {
	Version int `json:"version"`
	// Hold is true while the hold file exists.
	Hold    bool       `json:"hold,omitempty"`
	Kubeadm KubeadmRun `json:"kubeadm,omitempty"`
	// Manifests has an entry for each component that has a file.
	Manifests map[v1alpha1.Component]Manifest `json:"manifests"`
	// ServingCertificate is the digest of the API server's certificate, or empty if the certificate could not be read.
	ServingCertificate string `json:"servingCertificate,omitempty"`
	// Etcd is the etcd cluster as this node's member sees it, or nil if the member could not be queried.
	Etcd *EtcdHealth `json:"etcd,omitempty"`
	// DatabaseBytes is the size of the database of this node's etcd member, or 0 if that is not known.
	DatabaseBytes int64 `json:"databaseBytes,omitempty"`
	// Keys are the keys in the API server's encryption config, or nil if there is no readable config.
	Keys *encryption.Keyring `json:"keys,omitempty"`
	// Files has an entry for each requested delivered file that either exists or cannot be written.
	Files Files `json:"files,omitempty"`
	// Certificates describes the certificates that kubeadm created on the node.
	Certificates pki.Certificates `json:"certificates,omitempty"`
	// Trials has the last trial of each component, unless another change has followed it.
	Trials []Trial `json:"trials,omitempty"`
	// Backups are the backups of etcd on the node, oldest first.
	Backups []v1alpha1.Backup `json:"backups,omitempty"`
	// Store is what the node's last upload found in the S3 store, or nil.
	Store *StoreReport `json:"store,omitempty"`
	// Restores are the last restores of etcd in which the node took part, oldest first.
	Restores []Restore `json:"restores,omitempty"`
	// EtcdQuota is the quota of this node's etcd member in bytes, or 0 if it has none or that is not known.
	EtcdQuota int64 `json:"etcdQuota,omitempty"`
	// Rescue is nil if the node has no rescue pod.
	Rescue *RescueReport `json:"rescue,omitempty"`
	// Rotating lists the authorities whose rotation has begun on the node, and has not finished.
	Rotating []v1alpha1.Authority `json:"rotating,omitempty"`
}

// Files are delivered files by their path.
type Files map[string]File

// File is a delivered file as it was found.
type File struct {
	// Digest is the effective.FileDigest of the file's content.
	Digest string `json:"digest,omitempty"`
	// Problem says why the file must not be written.
	Problem string `json:"problem,omitempty"`
}

// Digests returns the digests of those of a target's files that exist. If a file must not be written, it returns that file's
// problem as an error.
func (all Files) Digests(target effective.Target) (map[string]string, error) {
	var digests map[string]string
	for _, path := range effective.FilePaths(target.Settings) {
		switch f, exists := all[path]; {
		case f.Problem != "":
			return nil, errors.New(f.Problem)
		case exists && digests == nil:
			digests = map[string]string{path: f.Digest}
		case exists:
			digests[path] = f.Digest
		}
	}
	return digests, nil
}

// Keyring returns what the node's API server can decrypt, or nil if that is not known.
func (i *Inspection) Keyring() *encryption.Keyring {
	if pod := i.Manifests[v1alpha1.ComponentAPIServer].Pod; pod != nil {
		if _, set := encryption.ConfigPath(pod); !set {
			return &encryption.Keyring{}
		}
	}
	return i.Keys
}

// KubeadmRun says whether `kubeadm upgrade` is running on the node or ran there recently. It is empty if neither is true.
type KubeadmRun string

// The states of `kubeadm upgrade`, as shown by the directories that it creates.
const (
	// KubeadmRunning means that kubeadm is replacing manifests, or has just failed to.
	KubeadmRunning KubeadmRun = "Running"
	// KubeadmRecent means that kubeadm has finished on this node, and may now be running on the next one.
	KubeadmRecent KubeadmRun = "Recent"
)

// KubeadmQuiet is how long after its last visible activity a `kubeadm upgrade` is considered finished.
const KubeadmQuiet = 10 * time.Minute

// Manifest is one component's file.
type Manifest struct {
	File string `json:"file"`
	// Pod is nil if the file cannot be read. Its secret values are replaced with digests before it leaves the node.
	Pod *corev1.Pod `json:"pod,omitempty"`
	// Digest is the staticpod.Digest of the real Pod.
	Digest string `json:"digest,omitempty"`
	// Problem says why the file must not be written.
	Problem string `json:"problem,omitempty"`
	// Down is true if the component was probed and failed.
	Down bool `json:"down,omitempty"`
}

// The alarms of etcd. An alarm on one member makes the whole cluster refuse writes.
const (
	AlarmNoSpace = "NOSPACE"
	AlarmCorrupt = "CORRUPT"
)

// EtcdHealth is the state of an etcd cluster.
type EtcdHealth struct {
	// Members lists the voting members.
	Members []EtcdMember `json:"members"`
	Alarms  []string     `json:"alarms,omitempty"`
}

// QuorumWaitsFor returns the members that are down, if restarting the local member would cost the cluster its quorum. A cluster
// of one or two members loses its quorum at every restart, so if all its members are up, there is nothing to wait for.
func (h *EtcdHealth) QuorumWaitsFor() (down []string) {
	for _, member := range h.Members {
		if !member.Local && !member.Healthy {
			down = append(down, member.Name)
		}
	}
	if voters := len(h.Members); voters-1-len(down) >= voters/2+1 {
		return nil
	}
	return down
}

// EtcdMember is one voting member.
type EtcdMember struct {
	Name string `json:"name"`
	// Local is true for the member on the inspected node.
	Local   bool `json:"local,omitempty"`
	Healthy bool `json:"healthy,omitempty"`
	// Version is the version that the member reports, which may differ from its image's tag.
	Version string `json:"version,omitempty"`
	Leader  bool   `json:"leader,omitempty"`
	// Size is the size of the member's database in bytes, and InUse is how much of that holds data.
	Size  int64 `json:"size,omitempty"`
	InUse int64 `json:"inUse,omitempty"`
	// Corrupt is true if the alarm CORRUPT names this member.
	Corrupt bool `json:"corrupt,omitempty"`
	// URL is the address at which the member answered. It does not leave the node.
	URL string `json:"-"`
}

// Pods returns the manifests that could be read.
func (i *Inspection) Pods() map[v1alpha1.Component]*corev1.Pod {
	pods := map[v1alpha1.Component]*corev1.Pod{}
	for component, manifest := range i.Manifests {
		if manifest.Pod != nil {
			pods[component] = manifest.Pod
		}
	}
	return pods
}
