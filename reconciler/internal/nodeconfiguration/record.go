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

// record is what the controller remembers of a node beyond its status. It lies in a Secret, since settings may hold
// secrets. Losing it costs an inspection, any open probation, and what tells a hand edit from a change of the spec.
type record struct {
	Version int `json:"version"`
	// Inspection is the latest one. MirrorsDigest identifies the mirror pods at the time when it was requested, and a
	// write clears it.
	Inspection    *plan.Inspection `json:"inspection,omitempty"`
	MirrorsDigest string           `json:"basis,omitempty"`
	Requested     time.Time        `json:"requested,omitzero"`
	Collected     time.Time        `json:"collected,omitzero"`
	// MirrorsSince is when the node was first inspected with the mirror pods that MirrorsDigest stands for.
	MirrorsSince time.Time `json:"basisSince,omitzero"`
	// ImageChanged is when somebody else was last seen to change an image.
	ImageChanged time.Time `json:"imageChanged,omitzero"`
	// Inspections counts them, so that each has Jobs of its own.
	Inspections int `json:"inspections"`
	// Asked is the last InspectAnnotation that was seen.
	Asked string `json:"asked,omitempty"`
	// Paths are the delivered files that inspections look at.
	Paths []string `json:"paths,omitempty"`
	// Unreadable says why the latest answer was of no use.
	Unreadable string `json:"unreadable,omitempty"`

	// Configured is true once the node has a NodeConfiguration, and tells when that has been deleted.
	Configured bool `json:"configured,omitempty"`
	// Joined is true for a node that came after the operator, and so has no settings of its own to lose.
	Joined bool `json:"joined,omitempty"`

	// OffEndpoint is true if the control plane's endpoint did not lead to this node before its API server last restarted.
	OffEndpoint bool `json:"offEndpoint,omitempty"`

	// Command is the last Job of an Operation here.
	Command *commandRecord `json:"command,omitempty"`

	Components map[v1alpha1.Component]*componentRecord `json:"components,omitempty"`
}

type componentRecord struct {
	// Applied are the settings that the manifest last held. They tell a hand edit from a change of the spec.
	Applied *v1alpha1.Settings `json:"applied,omitempty"`
	// Writing are the settings of the write under way, and InputDigest identifies its target and manifest.
	Writing     *v1alpha1.Settings `json:"writing,omitempty"`
	InputDigest string             `json:"question,omitempty"`
	// Verified is a InputDigest to which a writer found nothing to change. The writer reads the real file, so trust its result.
	Verified string `json:"verified,omitempty"`
	// Validated is the last InputDigest whose candidate the API server judged, and Invalid what it had against it.
	Validated string `json:"validated,omitempty"`
	Invalid   string `json:"invalid,omitempty"`
	// MirrorBefore is the mirror pod's hash from before the last write.
	MirrorBefore string   `json:"mirrorBefore,omitempty"`
	Started      *started `json:"started,omitempty"`
	Tried        *tried   `json:"tried,omitempty"`
	// Rehearsals counts those that have ended, so that each has a Job of its own. Rehearsed is the last.
	Rehearsals int        `json:"rehearsals,omitempty"`
	Rehearsed  *rehearsed `json:"rehearsed,omitempty"`
	// Probation is that of the applied revision, and Upcoming that of the write under way.
	Probation *onProbation `json:"probation,omitempty"`
	Upcoming  *onProbation `json:"upcoming,omitempty"`
	// Unconfirmed is set from the write of a trial until that is confirmed, or a write with no trial follows.
	Unconfirmed *unconfirmed `json:"unconfirmed,omitempty"`
	// BeforeTrial are the settings that the last trial goes back to.
	BeforeTrial *v1alpha1.Settings `json:"beforeTrial,omitempty"`
	Loaded      *loaded            `json:"loaded,omitempty"`
	// Rendered is true if kubeadm has written the manifest since Applied was.
	Rendered bool `json:"rendered,omitempty"`
	// Adopted are the settings from before the operator that nobody has yet taken charge of.
	Adopted *adopted `json:"adopted,omitempty"`
}

// tried is what must outlive a NodeConfiguration of its last write.
type tried struct {
	Job      string `json:"job"`
	Revision string `json:"revision"`
	// Cluster is the revision of the cluster's block at the time.
	Cluster string `json:"cluster"`
	Retry   string `json:"retry,omitempty"`
	Failed  bool   `json:"failed,omitempty"`
	OnTrial bool   `json:"onTrial,omitempty"`
	// Differences are the digests of what the write was to change.
	Differences []string `json:"differences,omitempty"`
}

// invalidate asks for a new inspection, in place of any that is under way.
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
			n.news = append(n.news, condition.Finding{Reason: v1alpha1.ReasonCaution, Message: fmt.Sprintf(
				"the record of node %s in Secret %s was damaged, so the node is inspected again and any probation there has ended", n.Object.Name, secret.Name)})
		default:
			n.recordError = fmt.Errorf("node %s is left alone, because its record in Secret %s/%s cannot be read: %w. "+
				"Install the release that wrote it, or delete the Secret", n.Object.Name, n.Namespace, secret.Name, err)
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
		// It is adopted as it is now, and the mirror pods may be behind a repair that was just made.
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
			ObjectMeta: metav1.ObjectMeta{Namespace: n.Namespace, Name: observe.RecordName(n.Object.UID), Labels: map[string]string{observe.RecordLabel: ""}},
			Data:       map[string][]byte{recordKey: data},
		})
	case n.secret != nil && !bytes.Equal(data, n.secret.Data[recordKey]):
		n.secret.Data = map[string][]byte{recordKey: data}
		err = n.Client.Update(ctx, n.secret)
	}
	if err != nil {
		return fmt.Errorf("store the record of node %s: %w", n.Object.Name, err)
	}
	return nil
}
