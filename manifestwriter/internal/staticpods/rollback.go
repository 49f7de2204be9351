package staticpods

import (
	"context"
	"errors"
	"path"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/transaction"
)

func (r *replacement) manifestPath() string { return path.Join(local.ManifestsDir, r.Entry.File) }

// isFirstProxy is true for a node's first static kube-proxy. Its rollback removes the manifest, and then the DaemonSet's
// pod comes back.
func (r *replacement) isFirstProxy() bool {
	return r.Entry.Component == proxy.Component && r.Entry.Before == ""
}

// stageUndo stages the earlier manifest for a rollback, with a new nonce. With identical bytes the kubelet would treat it as the
// same pod, and the kubelet may still be stopping that pod.
func (r *replacement) stageUndo(previous *local.Manifest) error {
	// If the nonce cannot be set, the rollback still works, and the pod only takes longer to start.
	if touched, err := previous.WithNonce(newNonce(undone)); err == nil {
		previous = touched
	}
	// An interrupted change may have staged its own rollback copy under the same name. Write under another name and then rename,
	// so that a failed write does not destroy that copy.
	file := r.manifestPath()
	if err := r.node.Stage(file, previous.Data, nil); err != nil {
		return err
	}
	return r.node.Rename(local.StagedNew(file), local.StagedUndo(file))
}

func (r *replacement) whyNoRollback() string {
	if r.Entry.Repair && strings.HasSuffix(r.Entry.ID, rollbackSuffix) {
		return "The restored manifest stays in place, because the change that it replaced was not confirmed"
	}
	if r.Entry.Repair {
		return "The restored manifest stays in place, because the manifest that it replaced did not work either. " +
			"If the node has rebooted, run `systemctl restart kubelet` on it"
	}
	if r.keyInUse {
		return "The change was not rolled back, because a rollback would remove an encryption key, " +
			"and data may already be stored with that key. Keep the key when you fix the spec"
	}
	// A member that has never listened has not raised the cluster's version, so the earlier image still opens the data.
	if r.Entry.OneWay != "" && !r.neverListened {
		r.backUpWritten() // This backup tells a later restore which minor version the data has.
		return "The change was not rolled back, because the earlier etcd version can no longer open the data. " +
			"The only way to return to that version is to restore " + r.Entry.OneWay
	}
	return ""
}

// stageRollback sets r.replaced to the failed manifest, or to nil if the earlier manifest has already been restored.
func (r *replacement) stageRollback() error {
	e := r.Entry
	e.OneWay = ""
	r.replaced = nil
	if r.isFirstProxy() {
		return nil
	}
	failed, err := r.inPlace(written)
	if errors.Is(err, errOvertaken) {
		_, err := r.inPlace(undone)
		return err
	}
	if err != nil {
		return err
	}
	if undo := r.node.ReadManifest(local.StagedUndo(r.manifestPath())); undo.Pod == nil || undo.Digest != e.Before {
		// Somebody has removed or changed the staged copy, so stage it again from the backup.
		previous, err := readBackup(r.node, e.Component, e.Previous)
		if err != nil || previous.Digest != e.Before {
			return transaction.NoWayBack("manifest")
		}
		if err := r.stageUndo(previous); err != nil {
			return err
		}
	}
	e.Known = r.node.Logs().Instances(failed.Pod)
	r.replaced = failed
	return nil
}

func (r *replacement) backupOf(name string) []byte {
	// The files of a backup are usable even if its manifest is damaged.
	previous, _ := readBackup(r.node, r.Entry.Component, r.Entry.Previous)
	if previous == nil {
		return nil
	}
	return previous.Files[name].Data
}

// withdraw removes a manifest that did not exist before the change. This comes first, so that the manifest is removed even if its
// files cannot be restored.
func (r *replacement) withdraw() error {
	if r.isFirstProxy() {
		return r.node.Remove(r.manifestPath())
	}
	return nil
}

func (r *replacement) restoreManifest() error {
	if r.replaced == nil {
		return nil
	}
	if err := installManifest(r.node, local.StagedUndo(r.manifestPath()), r.replaced); err != nil {
		return err
	}
	r.node.Say("%s: rolled back to backup %d", r.Entry.Component, r.Entry.Previous)
	return nil
}

func (r *replacement) checkRollback(ctx context.Context) error {
	if r.isFirstProxy() {
		return nil
	}
	err := r.await(ctx, undone)
	if failure, failed := errors.AsType[instance.Failure](err); failed {
		return "The earlier manifest was restored, but it does not work either: " + failure
	}
	if err == nil {
		return r.recoverCluster(ctx)
	}
	return err
}
