package nodeconfiguration

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/condition"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
)

const recordKey = "record.json"

// record is the node record: what the manager remembers about a node in addition to its status. It is stored in a Secret,
// because settings may contain secrets. If it is lost, the node has to be inspected again, any open probation ends, and hand
// edits can no longer be told from changes to the spec.
type record struct {
	Version int `json:"version"`
	// Inspection is the latest inspection. MirrorsDigest identifies the mirror pods at the time when it was requested. A write
	// clears MirrorsDigest.
	Inspection    *plan.Inspection `json:"inspection,omitempty"`
	MirrorsDigest string           `json:"basis,omitempty"`
	Requested     time.Time        `json:"requested,omitzero"`
	Collected     time.Time        `json:"collected,omitzero"`
	// MirrorsSince is when the node was first inspected with the mirror pods that MirrorsDigest identifies.
	MirrorsSince time.Time `json:"basisSince,omitzero"`
	// ImageChanged is when an inspection last found that someone other than the operator had changed an image.
	ImageChanged time.Time `json:"imageChanged,omitzero"`
	// Inspections counts the inspections, so that the Jobs of each one get new names.
	Inspections int `json:"inspections"`
	// Asked is the last value of InspectAnnotation that the manager saw.
	Asked string `json:"asked,omitempty"`
	// Paths are the delivered files that inspections look at.
	Paths []string `json:"paths,omitempty"`
	// BackupsJobs are the Jobs that are working on the backups of etcd. BackupsChanged is true if one has ended since the latest
	// inspection.
	BackupsJobs    []string `json:"backupsJobs,omitempty"`
	BackupsChanged bool     `json:"backupsChanged,omitempty"`
	// Unreadable says why the result of the latest inspection could not be used.
	Unreadable string `json:"unreadable,omitempty"`

	// Configured is true once the node has a NodeConfiguration. It lets the manager notice when that object has been deleted.
	Configured bool `json:"configured,omitempty"`
	// Joined is true for a node that joined after the operator was installed, and so has no settings of its own to preserve.
	Joined bool `json:"joined,omitempty"`

	// OffEndpoint is true if the control plane's endpoint did not lead to this node before its API server last restarted.
	OffEndpoint bool `json:"offEndpoint,omitempty"`

	// Command is the last Job that an Operation ran on this node.
	Command *commandRecord `json:"command,omitempty"`

	// Rescue is the last Job for the node's rescue pod.
	Rescue *rescueJob `json:"rescue,omitempty"`

	Components map[v1alpha1.Component]*componentRecord `json:"components,omitempty"`
}

type componentRecord struct {
	// Applied are the settings that were last applied to the manifest. They are needed to tell a hand edit from a change to
	// the spec.
	Applied *v1alpha1.Settings `json:"applied,omitempty"`
	// Writing are the settings of the write in progress. InputDigest identifies the target and the manifest of that write.
	Writing     *v1alpha1.Settings `json:"writing,omitempty"`
	InputDigest string             `json:"question,omitempty"`
	// Verified is an input digest for which a writer found nothing to change. The writer reads the real file, so trust its
	// result.
	Verified string `json:"verified,omitempty"`
	// Validated is the input digest of the last candidate that the API server validated. Invalid has the errors that it found.
	Validated string `json:"validated,omitempty"`
	Invalid   string `json:"invalid,omitempty"`
	// MirrorBefore is the mirror pod's hash from before the last write.
	MirrorBefore string   `json:"mirrorBefore,omitempty"`
	Started      *started `json:"started,omitempty"`
	Tried        *tried   `json:"tried,omitempty"`
	// Rehearsals counts the rehearsals that have ended, so that the Job of each one gets a new name. Rehearsed is the last
	// one.
	Rehearsals int        `json:"rehearsals,omitempty"`
	Rehearsed  *rehearsed `json:"rehearsed,omitempty"`
	// Probation is the probation of the applied revision. Upcoming is the one that will follow the write in progress.
	Probation *onProbation `json:"probation,omitempty"`
	Upcoming  *onProbation `json:"upcoming,omitempty"`
	// Unconfirmed is set when a change is written on trial. It is cleared when the trial is confirmed, or when a write without
	// a trial follows.
	Unconfirmed *unconfirmed `json:"unconfirmed,omitempty"`
	// BeforeTrial are the settings that a rollback of the last trial restores.
	BeforeTrial *v1alpha1.Settings `json:"beforeTrial,omitempty"`
	Loaded      *loaded            `json:"loaded,omitempty"`
	// Rendered is true if kubeadm has rewritten the manifest since Applied was recorded.
	Rendered bool `json:"rendered,omitempty"`
	// Adopted are the settings from before the operator was installed that the user has not yet applied in a spec.
	Adopted *adopted `json:"adopted,omitempty"`
}

// tried holds the facts about the last write that must survive the deletion of the NodeConfiguration.
type tried struct {
	Job      string `json:"job"`
	Revision string `json:"revision"`
	// Cluster is the revision of the cluster's settings at the time of the write.
	Cluster string `json:"cluster"`
	Retry   string `json:"retry,omitempty"`
	Failed  bool   `json:"failed,omitempty"`
	OnTrial bool   `json:"onTrial,omitempty"`
	// Differences has a digest of each difference that the write was meant to remove.
	Differences []string `json:"differences,omitempty"`
	// LastUndo is the ID of the last action with which the rescue pod had undone a change before this write.
	LastUndo string `json:"lastUndo,omitempty"`
}

// invalidate requests a new inspection, which replaces any that is in progress.
func (r *record) invalidate() {
	r.MirrorsDigest = ""
	r.Inspections++
}

func (r *record) of(component v1alpha1.Component) *componentRecord {
	if r.Components[component] == nil {
		r.Components[component] = &componentRecord{}
	}
	return r.Components[component]
}

func (n *Node) loadRecord(secret *corev1.Secret) {
	n.secret = secret
	n.record = record{Version: format.NodeRecord.Version()}
	if secret != nil {
		stored, err := format.Decode[record](format.NodeRecord, secret.Data[recordKey])
		switch {
		case err == nil:
			n.record = *stored
		case errors.Is(err, format.ErrDamaged):
			n.announcements = append(n.announcements, condition.Finding{Reason: v1alpha1.ReasonCaution, Message: fmt.Sprintf(
				"the node record of %s in Secret %s was damaged. The operator inspects the node again, and any probation there has ended. "+
					"No action is needed", n.Object.Name, secret.Name)})
		default:
			n.recordError = fmt.Errorf("node %s is unmanaged, because its node record in Secret %s/%s cannot be read: %w. "+
				"Install the release of the operator that wrote the record, or delete the Secret", n.Object.Name, n.Namespace, secret.Name, err)
		}
	}
	if n.record.Components == nil {
		n.record.Components = map[v1alpha1.Component]*componentRecord{}
	}
	if n.Config != nil && n.Config.Annotations[v1alpha1.InspectAnnotation] != n.record.Asked {
		n.record.Asked = n.Config.Annotations[v1alpha1.InspectAnnotation]
		n.record.invalidate()
	}
	if n.record.Configured && n.Config == nil {
		// The NodeConfiguration was deleted, so the node will be adopted again as it is now. Inspect it first, because the
		// mirror pods may not yet show a repair that was just made.
		n.record.invalidate()
		n.record.Joined = false
		for component, old := range n.record.Components {
			n.record.Components[component] = &componentRecord{MirrorBefore: old.MirrorBefore, Tried: old.Tried, Loaded: old.Loaded}
		}
	}
}

func (n *Node) saveRecord(ctx context.Context) error {
	if n.recordError != nil {
		return nil
	}
	n.record.Configured = n.Config != nil
	data, err := json.Marshal(n.record)
	switch {
	case err != nil:
	case n.secret == nil && n.record.Inspections > 0:
		err = n.Client.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: n.Namespace, Name: observe.RecordName(n.Object.UID), Labels: map[string]string{observe.RecordLabel: ""},
			},
			Data: map[string][]byte{recordKey: data},
		})
	case n.secret != nil && !bytes.Equal(data, n.secret.Data[recordKey]):
		n.secret.Data = map[string][]byte{recordKey: data}
		err = n.Client.Update(ctx, n.secret)
	}
	if err != nil {
		return fmt.Errorf("store the node record of %s: %w", n.Object.Name, err)
	}
	return nil
}
