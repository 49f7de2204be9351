package nodeservice

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/pool"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/nodeconfiguration"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

// maxWrites limits how many objects one pass creates or updates, so that updating thousands of nodes does not delay a repair.
const maxWrites = 200

// statusWrite is the next status of a worker.
type statusWrite struct {
	*node
	status v1alpha1.NodeConfigurationStatus
	failed bool
}

// SaveWrites stores the status of each worker on which a write has just started, or a Job has just ended. If a status cannot be
// stored, no Job on that node is created or deleted in this pass.
func (all *Services) SaveWrites(ctx context.Context) error {
	var writes []*statusWrite
	for _, n := range all.nodes {
		if !n.worker {
			n.unsaved = all.Node(n.object.Name).Unsaved
		} else if slices.ContainsFunc(n.own, func(s *service) bool { return len(s.announcements) > 0 || s.justChecked }) {
			writes = n.appendWrite(writes)
		}
	}
	err := all.store(ctx, writes)
	for _, write := range writes {
		write.unsaved = write.failed
		if write.failed {
			all.Jobs.Freeze(write.object.UID)
		}
	}
	return err
}

// Save stores the statuses of the workers, and handles the remaining NodeConfigurations that do not belong to a control-plane
// node.
func (all *Services) Save(ctx context.Context) error {
	var writes []*statusWrite
	ours := make(map[string]bool, len(all.nodes))
	for _, n := range all.nodes {
		ours[n.object.Name] = true
		if n.worker && !n.unsaved && len(writes) < maxWrites {
			writes = n.appendWrite(writes)
		}
	}
	all.Moved = all.Moved || len(writes) == maxWrites
	orphans := slices.DeleteFunc(slices.Clone(all.Others), func(config *v1alpha1.NodeConfiguration) bool { return ours[config.Name] })
	return errors.Join(all.store(ctx, writes), all.saveOrphans(ctx, orphans, maxWrites-len(writes)))
}

func (all *Services) saveOrphans(ctx context.Context, orphans []*v1alpha1.NodeConfiguration, writesLeft int) error {
	if len(orphans) == 0 {
		return nil
	}
	nodes, err := all.KnownNodes(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, config := range orphans {
		if writesLeft <= 0 {
			all.Moved = true
			break
		}
		_, hasNode := observe.Search(nodes, config.Name)
		wrote, err := all.Orphan(ctx, config, hasNode)
		if wrote {
			writesLeft--
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// shownInputs is what the settings in a node's status depend on, apart from the cluster's spec.
type shownInputs struct {
	pools   *pool.Layer
	kubelet v1alpha1.Kubelet
	proxy   v1alpha1.Proxy
}

// appendWrite adds the worker's next status to writes, if it differs from the stored one.
func (n *node) appendWrite(writes []*statusWrite) []*statusWrite {
	config := n.config
	if config == nil && !slices.ContainsFunc(n.own, func(s *service) bool { return s.wanted || s.invalid != nil && len(n.pools.Names) > 0 }) {
		return writes
	}
	if config == nil {
		config = &v1alpha1.NodeConfiguration{ObjectMeta: metav1.ObjectMeta{Name: n.object.Name, Generation: 1}}
	}
	write := &statusWrite{node: n, status: *n.next}
	write.status.NodeUID = n.object.UID
	if n.Config != nil {
		inputs := shownInputs{n.pools, config.Spec.Kubelet, config.Spec.Proxy}
		if _, known := n.shown[inputs]; !known {
			n.shown[inputs] = nodeconfiguration.ShowServices(&n.Config.Spec.ControlPlane, n.pools, config.Spec)
		}
		n.shown[inputs].Into(&write.status, config)
	}
	if !nodeconfiguration.CompleteWorker(&write.status, config, n.report()) {
		return writes
	}
	n.Moved = n.Moved || n.config == nil
	return append(writes, write)
}

func (all *Services) store(ctx context.Context, writes []*statusWrite) error {
	return work.Each(ctx, all.Parallel, writes, func(ctx context.Context, write *statusWrite) error {
		err := write.send(ctx)
		write.failed = err != nil
		return err
	})
}

func (w *statusWrite) send(ctx context.Context) error {
	if w.config == nil {
		config := &v1alpha1.NodeConfiguration{ObjectMeta: metav1.ObjectMeta{Name: w.object.Name}}
		if err := w.Client.Create(ctx, config); err != nil {
			return fmt.Errorf("create NodeConfiguration %s: %w", config.Name, err)
		}
		w.config = config
	}
	return w.StoreStatus(ctx, w.config, w.status.DeepCopy())
}
