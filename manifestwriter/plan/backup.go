package plan

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
)

const (
	// BackupsDir holds a node's backups of etcd.
	BackupsDir = effective.StateDir + "/backups"
	// VerificationDir is where the Job that verifies a backup has a scratch directory on disk.
	VerificationDir = "/kubeadm-operator-verification"
	// VerifiedDataDir is the data directory of the throwaway etcd in that Job.
	VerifiedDataDir = VerificationDir + "/data"
)

// BackupStep says what a BackupRequest asks for.
type BackupStep string

// The steps. Only BackupSave needs the node's lock.
const (
	BackupSave   BackupStep = "Save"
	BackupVerify BackupStep = "Verify"
	BackupUpload BackupStep = "Upload"
	BackupFetch  BackupStep = "Fetch"
)

// BackupRequest is the part of a Request that concerns etcd's backups.
type BackupRequest struct {
	Step BackupStep `json:"step"`
	// Cluster is the UID of the namespace kube-system, which identifies the cluster. Namespace is the operator's namespace.
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace"`
	Node      string `json:"node"`
	// Suffix ends the name of a new backup, and says why it was taken.
	Suffix string `json:"suffix,omitempty"`
	// Directories are those outside kubeadm's directory from which the components read files.
	Directories []string `json:"directories,omitempty"`
	// Name is the backup to verify or to fetch.
	Name string `json:"name,omitempty"`
	// Keep is how many backups to keep. If it is zero, none is deleted. Needed are backups that a restore is waiting to use.
	Keep   int      `json:"keep,omitempty"`
	Needed []string `json:"needed,omitempty"`
	// EtcdImage and APIServer are the image of the throwaway etcd, and the Pod whose image and mounts the throwaway API server uses.
	EtcdImage string      `json:"etcdImage,omitempty"`
	APIServer *corev1.Pod `json:"apiServer,omitempty"`
	// Store is set for an upload, and for a fetch from the store. Recipients are age public keys, and Identity is the content of
	// an age key file.
	Store      *Store   `json:"store,omitempty"`
	Recipients []string `json:"recipients,omitempty"`
	Identity   string   `json:"identity,omitempty"`
}

// Store is a directory in an S3-compatible store, and the credentials for it.
type Store struct {
	Endpoint        string `json:"endpoint"`
	Bucket          string `json:"bucket"`
	Prefix          string `json:"prefix,omitempty"`
	Region          string `json:"region,omitempty"`
	AccessKeyID     string `json:"accessKeyID"`
	SecretAccessKey string `json:"secretAccessKey"`
	SessionToken    string `json:"sessionToken,omitempty"`
	// CAs are PEM certificates. If there are none, the public CAs are used.
	CAs string `json:"cas,omitempty"`
}

// Place identifies where the backups are stored, regardless of the credentials.
func (s Store) Place() string {
	return digest.Of(strings.TrimSuffix(s.Endpoint, "/"), s.Bucket, strings.Trim(s.Prefix, "/"))
}

// StoreReport is what a node knows about the S3 store.
type StoreReport struct {
	Version int `json:"version"`
	// Place is the Place of the Store.
	Place string `json:"place"`
	// Tried is when the last upload ended. Problem says why it failed, and is empty if it succeeded.
	Tried   time.Time `json:"tried"`
	Problem string    `json:"problem,omitempty"`
	// Backups are the backups that the store had at the time Listed, oldest first.
	Listed  time.Time         `json:"listed,omitzero"`
	Backups []v1alpha1.Backup `json:"backups,omitempty"`
}
