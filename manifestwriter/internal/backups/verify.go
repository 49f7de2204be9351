package backups

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/encryption"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/rehearsal"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// A verification has three containers. The first runs StageVerification in the operator's image. The second is the throwaway
// etcd. The third runs FinishVerification in the API server's image. They share the scratch directory of a rehearsal, which is
// in memory, and plan.VerificationDir, which is on disk.
const (
	scriptFile       = rehearsal.Dir + "/verification.json"
	encryptionFile   = rehearsal.Dir + "/encryption-config"
	unpackedSnapshot = plan.VerificationDir + "/etcd.db"
)

// script is what the first container leaves for the third.
type script struct {
	Version int                    `json:"version"`
	ID      string                 `json:"id"`
	Request plan.BackupRequest     `json:"request"`
	Backup  v1alpha1.CommandBackup `json:"backup"`
	// Intact is true if the archive has matched its digest. Problem says why the verification has already failed.
	Intact  bool   `json:"intact,omitempty"`
	Problem string `json:"problem,omitempty"`
	// Revision is the revision of the database. APIServer has the flags that an API server needs in order to read it.
	Revision  int64             `json:"revision,omitempty"`
	APIServer *corev1.Container `json:"apiServer,omitempty"`
}

// StageVerification compares a backup with its digest, checks its database, and makes a data directory from it in the same way
// as a restore would. It returns an error only if it cannot leave its script.
func StageVerification(n *local.Node, request plan.Request) error {
	s := &script{Version: format.VerificationScript.Version(), ID: request.ID, Request: *request.Backup}
	s.Backup = readRecord(n, s.Request.Name).CommandBackup
	if err := s.stage(n); err != nil {
		s.Problem = err.Error()
	}
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return n.WriteScratch(n.Path(scriptFile), data)
}

func (s *script) stage(n *local.Node) error {
	// A container that was restarted finds what its first run has left.
	err := errors.Join(n.RemoveAll(plan.VerifiedDataDir), n.Remove(unpackedSnapshot), n.Disk.MkdirAll(n.Path(plan.VerificationDir), 0o700))
	if err != nil {
		return err
	}
	if tooSmall := n.CheckRoom(plan.VerificationDir, RoomToRebuild(s.Backup.Size), "the verification"); tooSmall != nil {
		// The digest can still be compared. Without that, backups would pile up on the disk that is already short of space.
		_, _, err := Open(n, s.Request.Name, io.Discard)
		s.Intact = err == nil
		return errors.Join(err, fmt.Errorf("the kubelet's disk is too full: %w", tooSmall))
	}
	defer func() { _ = n.Remove(unpackedSnapshot) }() // The kubelet deletes the whole directory with the pod.
	archive, described, err := Unpack(n, s.Request.Name, unpackedSnapshot)
	if err != nil {
		return err
	}
	s.Backup = described
	s.Intact = true
	s.Revision, err = n.EtcdFiles.Check(n.Path(unpackedSnapshot))
	if err != nil {
		return fmt.Errorf("its database is not sound: %w", err)
	}
	err = n.EtcdFiles.Rebuild(machine.Rebuild{
		Database: n.Path(unpackedSnapshot), DataDir: n.Path(plan.VerifiedDataDir), Member: rehearsal.EtcdMember(), Token: s.ID, Bump: 1,
	})
	if err != nil {
		return fmt.Errorf("no data directory can be made from it: %w", err)
	}
	manifests, err := Manifests(archive)
	if err != nil {
		return err
	}
	pod := manifests[v1alpha1.ComponentAPIServer].Pod
	s.APIServer, err = readingAPIServer(pod)
	if err != nil {
		return err
	}
	if file, set := encryption.ConfigPath(pod); set {
		staticpod.SetFlag(s.APIServer, encryption.Flag, []string{n.Path(encryptionFile)})
		return n.WriteScratch(n.Path(encryptionFile), archive.Files[file].Data)
	}
	return nil
}

// readingAPIServer returns the container of the throwaway API server. It copies only the flags that are needed to read the data,
// because the others could make it call a webhook or an identity provider.
func readingAPIServer(pod *corev1.Pod) (*corev1.Container, error) {
	saved, err := staticpod.Container(pod, string(v1alpha1.ComponentAPIServer))
	if err != nil {
		return nil, err
	}
	c := &corev1.Container{Command: []string{string(v1alpha1.ComponentAPIServer)}, Env: saved.Env}
	if len(saved.Command) > 0 {
		c.Command[0] = saved.Command[0]
	}
	for _, flag := range staticpod.Flags(saved) {
		if slices.Contains([]string{"advertise-address", "etcd-prefix", "service-cluster-ip-range"}, flag.Name) {
			staticpod.SetFlag(c, flag.Name, []string{flag.Value})
		}
	}
	return c, nil
}

// FinishVerification runs the throwaway servers, stores the result beside the backup, and only then deletes older backups.
// readSecrets is rehearsal.ReadSecrets, except in the simulator.
func FinishVerification(ctx context.Context, n *local.Node, readSecrets ReadSecrets) (plan.Result, error) {
	data, err := n.ReadFile(scriptFile)
	if err != nil {
		return plan.Result{}, err
	}
	s, err := format.Decode[script](format.VerificationScript, data)
	if err != nil {
		return plan.Result{}, err
	}
	var found outcome
	if err = errors.New(s.Problem); s.Problem == "" {
		found, err = s.tryThrowawayServers(ctx, n, readSecrets)
	}
	if ctx.Err() != nil {
		return plan.Result{}, ctx.Err()
	}
	wasVerified := readRecord(n, s.Backup.Name).Verified
	s.Backup.Verified = err == nil
	s.Backup.Note = found.skipped
	if err != nil {
		s.Backup.Note = plan.Shorten(err.Error(), 1024)
	}
	// A backup that once passed and is still intact stays verified, because the node may only be short of space or time now.
	if n.Exists(archivePath(s.Backup.Name)) && (err == nil || !wasVerified || !s.Intact) {
		err = errors.Join(err, writeRecord(n, s.Backup))
	}
	if s.Intact {
		prune(n, &s.Request, s.Backup.Name)
	}
	if err != nil {
		return transaction.Refused(s.ID, fmt.Errorf("backup %s could not be verified: %w", s.Backup.Name, err)), nil
	}
	return succeeded(s.ID, &s.Backup, "backup %s (%d MiB, revision %d) is in %s and is verified: %s",
		s.Backup.Name, s.Backup.Size>>20, s.Backup.Revision, plan.BackupsDir, found), nil
}
