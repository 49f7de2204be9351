package staticpods

import (
	"context"
	"errors"
	"path"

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

// stageUndo gives the earlier manifest a fresh nonce. With the same bytes it would be the same pod to the kubelet, which
// may still be stopping that pod.
func (r *replacement) stageUndo(previous *local.Manifest) error {
	if touched, err := previous.WithNonce(newNonce(undone)); err == nil { // A manifest that cannot be edited only starts later.
		previous = touched
	}
	// An interrupted change may have staged its own way back under the same name, and a failed write must not destroy that.
	file := r.manifestPath()
	if err := r.node.Stage(file, previous.Data, nil); err != nil {
		return err
	}
	return r.node.Rename(local.StagedNew(file), local.StagedUndo(file))
}

func (r *replacement) whyNoRollback() string {
	if r.Entry.Repair {
		return "The restored manifest stays, since the one that it has replaced was no good either. If the node has rebooted, run `systemctl restart kubelet`"
	}
	if r.keyInUse {
		return "The change stays, because a rollback would take away an encryption key with which data may have been stored by now. Keep that key in the next spec"
	}
	// A member that has never listened has not raised the cluster's version, so the earlier image still opens the data.
	if r.Entry.OneWay != "" && !r.neverListened {
		r.keepWritten() // This revision tells a later restore which minor version the data has.
		return "The new manifest stays, since the earlier etcd can no longer open the data. The way back is " + r.Entry.OneWay
	}
	return ""
}

// stageRollback sets r.replaced to the failed manifest, or to nil if the earlier manifest is already back.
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
		// Somebody has tidied the directory.
		previous, err := readRevision(r.node, e.Component, e.Previous)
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
	previous, _ := readRevision(r.node, r.Entry.Component, r.Entry.Previous) // Its files are usable even if its manifest is damaged.
	if previous == nil {
		return nil
	}
	return previous.Files[name].Data
}

// withdraw removes a manifest that has no earlier one, so that it goes even if its files cannot be put back.
func (r *replacement) withdraw() error {
	if r.isFirstProxy() {
		return r.node.Remove(r.manifestPath())
	}
	return nil
}

func (r *replacement) putBack() error {
	if r.replaced == nil {
		return nil
	}
	if err := installManifest(r.node, local.StagedUndo(r.manifestPath()), r.replaced); err != nil {
		return err
	}
	r.node.Say("%s: put revision %d back", r.Entry.Component, r.Entry.Previous)
	return nil
}

func (r *replacement) checkRollback(ctx context.Context) error {
	if r.isFirstProxy() {
		return nil
	}
	err := r.await(ctx, undone)
	if failure, failed := errors.AsType[instance.Failure](err); failed {
		return "The earlier manifest is back, but with it " + failure
	}
	if err == nil {
		return r.recoverCluster(ctx)
	}
	return err
}
