// Package etcdrestore replaces etcd's data on every member, with no API server and no manager.
//
// One node, the coordinator, restores the backup as a new cluster of one member. The other nodes, its followers, then join that
// cluster with empty data. Each node keeps its phase in a journal, so it continues after a crash or a reboot.
//
// Two clusters must never serve at once, so the nodes use a two-phase commit. The coordinator starts the new cluster only after
// every follower has stopped its etcd and has promised not to start it again by itself. A follower that has promised does
// nothing until the coordinator tells it the outcome. docs/restore.md describes the phases for users.
//
// The package also replaces a single member, which takes most of a follower's steps.
package etcdrestore

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
)

const (
	journalFile = local.StateDir + "/restore.json"
	// undoFile is created by `node etcd restore --undo`, to end a wait for another node.
	undoFile = local.StateDir + "/restore-undo"
	// keptRestores limits the history, which lets the manager recognise an Operation that git has applied again.
	keptRestores = 10
)

// journal is the file with the node's restore in progress, and its earlier restores.
type journal struct {
	Version int            `json:"version"`
	Current *Attempt       `json:"current,omitempty"`
	History []plan.Restore `json:"history,omitempty"`
}

// Attempt is one restore on one node.
type Attempt struct {
	plan.Restore
	Phase phase `json:"phase"`
	// Begun is when the attempt was written to the journal. Nonce tells it from an attempt that has replaced it.
	Begun time.Time `json:"begun"`
	Nonce string    `json:"nonce"`
	// ByHand is true if somebody started the restore on the node. Such a restore ignores the hold file.
	ByHand bool `json:"byHand,omitempty"`

	Coordinates bool        `json:"coordinates,omitempty"`
	Coordinator plan.Peer   `json:"coordinator"`
	Followers   []plan.Peer `json:"followers,omitempty"`
	// ClientURL is where the followers reach the restored etcd.
	ClientURL string `json:"clientURL,omitempty"`
	// Digest is that of the backup that the user has approved. Namespace is the operator's namespace in the restored data.
	Digest    string `json:"digest,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Needs is nil for a restore from the member's own data.
	Needs *needs `json:"needs,omitempty"`

	// OldMember is the ID of the member that a replacement removes, or 0 if it was not in the cluster.
	OldMember uint64 `json:"oldMember,omitempty"`

	// The remaining fields are set before anything stops.
	DataDir string `json:"dataDir,omitempty"`
	// Before are the manifests that ran with the old data, and After those that will run with the restored data.
	Before map[v1alpha1.Component]manifestFile `json:"before,omitempty"`
	After  map[v1alpha1.Component]manifestFile `json:"after,omitempty"`
	// EncryptionFile is where the backup's encryption config has to be written. It is empty if there is nothing to write.
	EncryptionFile string `json:"encryptionFile,omitempty"`
	// HadData is true if the node had old data to set aside.
	HadData bool `json:"hadData,omitempty"`
}

// manifestFile is a file in the manifests directory.
type manifestFile struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

func readJournal(n *local.Node) (*journal, error) {
	data, err := n.Disk.ReadFile(n.Path(journalFile))
	if errors.Is(err, fs.ErrNotExist) {
		return &journal{}, nil
	}
	if err != nil {
		return nil, err
	}
	j, err := format.Decode[journal](format.RestoreJournal, data)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w. If no restore of etcd is in progress on this node, rename that file", journalFile, err)
	}
	return j, nil
}

// save may be called only by the holder of the node's lock.
func (j *journal) save(n *local.Node) error {
	j.Version = format.RestoreJournal.Version()
	data, err := json.MarshalIndent(j, "", "  ")
	if err != nil {
		return err
	}
	return n.WriteFile(journalFile, append(data, '\n'))
}

// retire moves the current attempt to the history.
func (j *journal) retire() {
	if j.Current != nil && j.Current.Outcome != "" {
		j.History = append(j.History[max(0, len(j.History)+1-keptRestores):], j.Current.Restore)
	}
	j.Current = nil
}

// decided returns the restores whose outcome is known, oldest first.
func (j *journal) decided() []plan.Restore {
	if j.Current == nil || j.Current.Outcome == "" {
		return j.History
	}
	return append(slices.Clip(j.History), j.Current.Restore)
}

// Restores returns the node's restores whose outcome is known, oldest first.
func Restores(n *local.Node) ([]plan.Restore, error) {
	j, err := readJournal(n)
	if err != nil {
		return nil, err
	}
	return j.decided(), nil
}

// InProgress describes the restore that has not finished on the node, or returns "". blocks is true if the restore has the
// control plane stopped, so that no other writer may touch the node.
func InProgress(n *local.Node) (description string, blocks bool) {
	j, err := readJournal(n)
	switch {
	case err != nil:
		return err.Error(), true
	case j.Current == nil:
		return "", false
	}
	step := steps[j.Current.Phase]
	if j.Current.ReplacesMember {
		return "the etcd member of this node is being replaced. The node is " + step.activity, !step.leavesNodeFree
	}
	return "a restore of etcd is in progress on this node. It is " + step.activity, !step.leavesNodeFree
}
