package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/deploy"
	"kubeadm-operator.dev/kubeadm-operator/reconciler"
)

// summary is the state of the cluster, as `status` and `rollout status` print it.
type summary struct {
	Ready   bool   `json:"ready"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Version string `json:"version,omitempty"`
	// Progress is set while a rollout has changes left.
	Progress *progress `json:"progress,omitempty"`
	// Nodes and Operations take more requests, so only addNodes and addOperations fill them in.
	Nodes      []nodeSummary         `json:"nodes"`
	Operations []operationSummary    `json:"operations,omitempty"`
	Pools      []v1alpha1.PoolStatus `json:"pools,omitempty"`
	// Notes are the messages of single nodes and Operations, and warnings.
	Notes []string `json:"notes,omitempty"`

	// stuck is true if nothing more happens until the user acts.
	stuck bool
	// objects are what the summary was made from.
	objects *state
}

// These reasons are the plugin's own. No condition has them.
const (
	reasonUnseen    = "Unseen"
	reasonNoManager = "NoManager"
	reasonEtcdFull  = "EtcdFull"
)

const unseenMessage = "the operator has not seen the latest edit yet"

func (k *connection) summary(ctx context.Context) (*summary, error) {
	objects, err := k.state(ctx)
	if err != nil {
		return nil, err
	}
	s := objects.summary()
	// A status does not change when the manager stops, so check that a manager is running. A user who may read only the
	// operator's own kinds gets the status without this check.
	switch manager, err := k.manager(ctx); {
	case apierrors.IsForbidden(err):
	case err != nil:
		return nil, err
	case manager == nil:
		return nil, errNoOperator
	case manager.Status.AvailableReplicas == 0:
		s.Ready = false
		s.stuck = false
		s.Progress = nil
		s.Reason = reasonNoManager
		s.Message = "no manager is running, so this status may be out of date. To see why, run `kubectl -n " + deploy.Namespace + " get pods`"
	case s.Ready && len(objects.filePaths()) > 0:
		// Editing the source of a delivered file does not change a spec's generation, so Ready may be older than that edit.
		switch pending, err := k.hasPendingWork(ctx); {
		case apierrors.IsForbidden(err):
		case err != nil:
			return nil, err
		case pending:
			s.Ready = false
			s.Reason = reasonUnseen
			s.Message = unseenMessage
		}
	}
	return s, nil
}

// hasPendingWork reports whether the operator has a change to make, or a node to inspect.
func (k *connection) hasPendingWork(ctx context.Context) (bool, error) {
	view, err := reconciler.Look(ctx, k, deploy.Namespace)
	if err != nil {
		return false, err
	}
	changes, err := view.Preview(ctx, reconciler.Proposal{})
	if errors.Is(err, reconciler.ErrUninspected) {
		return true, nil
	}
	return len(changes) > 0, err
}

// currentCondition returns a condition. It returns Unknown if the condition describes a different generation.
func currentCondition(conditions []metav1.Condition, generation int64, kind string) metav1.Condition {
	if c := meta.FindStatusCondition(conditions, kind); c != nil && c.ObservedGeneration == generation {
		return *c
	}
	return metav1.Condition{Status: metav1.ConditionUnknown, Reason: reasonUnseen, Message: unseenMessage}
}

func readyCondition(node v1alpha1.NodeConfiguration) metav1.Condition {
	return currentCondition(node.Status.Conditions, node.Generation, v1alpha1.ConditionReady)
}

// temporaryReasons are the reasons through which `rollout status` keeps waiting.
var temporaryReasons = []string{
	reasonUnseen, v1alpha1.ReasonInspecting, v1alpha1.ReasonRehearsing, v1alpha1.ReasonWriting, v1alpha1.ReasonProbation,
	v1alpha1.ReasonStarting, v1alpha1.ReasonQueued, v1alpha1.ReasonWaitingAtGate, v1alpha1.ReasonNodeNotReady,
	v1alpha1.ReasonUpgrading, v1alpha1.ReasonRetrying, v1alpha1.ReasonOutsideWindow, v1alpha1.ReasonOnTrial,
	// These need the user, who may follow the rollout in one terminal and approve or resume it in another.
	v1alpha1.ReasonAwaitingApproval, v1alpha1.ReasonPaused, v1alpha1.ReasonHeld,
}

// quotesOldFailure reports whether the cluster's condition still quotes a failure that the node no longer has. If the
// node still had the failure, its own condition would show that failure instead of a temporary reason.
func quotesOldFailure(cluster metav1.Condition, nodeName string, node metav1.Condition) bool {
	aboutWholeCluster := cluster.Reason == v1alpha1.ReasonUpgradeStopped || cluster.Reason == v1alpha1.ReasonBlocked
	return !aboutWholeCluster && !slices.Contains(temporaryReasons, cluster.Reason) && slices.Contains(temporaryReasons, node.Reason) &&
		mentions(cluster.Message, "on "+nodeName)
}

// mentions reports whether a message has a phrase that ends in a node's name. "on cp-1" does not match "on cp-10".
func mentions(message, phrase string) bool {
	return slices.ContainsFunc([]string{" ", ": ", ", ", ". "}, func(end string) bool {
		return strings.Contains(" "+message+" ", " "+phrase+end)
	})
}

// overallCondition returns the cluster's Ready condition, or a node's if that is newer. The manager writes the cluster's
// status after the nodes', and the cluster's status does not say which generation of a node it describes.
func (o *state) overallCondition() metav1.Condition {
	overall := currentCondition(o.Cluster.Status.Conditions, o.Cluster.Generation, v1alpha1.ConditionReady)
	for _, node := range o.Nodes {
		own := readyCondition(node)
		if own.Status == metav1.ConditionTrue || o.excludes(node.Name) || own.Reason == v1alpha1.ReasonNoControlPlaneNode {
			continue
		}
		if overall.Status == metav1.ConditionTrue || own.Reason == reasonUnseen || quotesOldFailure(overall, node.Name, own) {
			overall = own
		}
	}
	return overall
}

func (o *state) excludes(node string) bool {
	return slices.Contains(o.Cluster.Spec.Rollout.ExcludeNodes, node)
}

func (o *state) summary() *summary {
	overall := o.overallCondition()
	s := &summary{
		Ready: overall.Status == metav1.ConditionTrue, Reason: overall.Reason, Message: overall.Message,
		Version: o.Cluster.Status.Version, Pools: o.Cluster.Status.Pools, objects: o,
	}
	writing := slices.ContainsFunc(o.Nodes, func(n v1alpha1.NodeConfiguration) bool { return readyCondition(n).Reason == v1alpha1.ReasonWriting })
	mayRecover := s.Reason == v1alpha1.ReasonUnhealthy &&
		meta.IsStatusConditionTrue(o.Cluster.Status.Conditions, v1alpha1.ConditionProgressing)
	s.stuck = !s.Ready && !slices.Contains(temporaryReasons, s.Reason) && !writing && !mayRecover
	s.Notes = slices.DeleteFunc(o.notes(), func(note string) bool { return note == s.Message })
	// With these reasons the message is not about the pending changes, so a step number would mislead.
	otherWork := []string{reasonUnseen, v1alpha1.ReasonDryRun, v1alpha1.ReasonUpgrading, v1alpha1.ReasonUpgradeStopped}
	if !s.Ready && !slices.Contains(otherWork, s.Reason) {
		s.Progress = o.rolloutProgress(s.Reason, time.Now())
	}
	return s
}

// notes returns the nodes' messages and all warnings, sorted and without duplicates.
func (o *state) notes() (notes []string) {
	workers := map[string]int{}
	for _, node := range o.Nodes {
		own := readyCondition(node)
		if len(node.Status.Components) == 0 && o.summarisesWorkers() {
			workers[own.Reason]++
		}
		if (len(node.Status.Components) > 0 || workers[own.Reason] <= mostListed) &&
			own.Reason != v1alpha1.ReasonConverged && own.Reason != v1alpha1.ReasonQueued && own.Reason != v1alpha1.ReasonStopped {
			notes = append(notes, own.Message)
		}
		for _, c := range node.Status.Components {
			for _, warning := range c.Warnings {
				notes = append(notes, fmt.Sprintf("warning: %s: %s", c.Name, warning))
			}
		}
		notes = append(notes, rescueNotes(node)...)
		for _, warning := range node.Status.Kubelet.Warnings {
			notes = append(notes, "warning: kubelet: "+warning)
		}
	}
	status := o.Cluster.Status
	for _, warning := range slices.Concat(status.KubeadmConfig.Warnings, status.Certificates.Warnings, status.Etcd.Warnings) {
		notes = append(notes, "warning: "+warning)
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}
