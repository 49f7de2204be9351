package rescue

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
)

const recordFile = local.StateDir + "/rescue.json"

// record is what the rescue pod keeps on its node. It holds manifests and their files, so it may hold secrets.
type record struct {
	Version int `json:"version"`
	// Pod is the plan.RescueDigest of the last pod that has started and has copied its binary.
	Pod string `json:"pod,omitempty"`
	// Verified has, for each component, the manifests that are known to have worked, oldest first.
	Verified map[v1alpha1.Component][]verified `json:"verified,omitempty"`
	// Served is true for a component that has been healthy with a manifest that has not been verified.
	Served map[v1alpha1.Component]bool `json:"served,omitempty"`
	// NotLoaded identifies, for each component, the last run that was older than an edit of its manifest or its files.
	NotLoaded map[v1alpha1.Component]string `json:"notLoaded,omitempty"`
	// Restore is the ID of the node's last restore of etcd.
	Restore string `json:"restore,omitempty"`
	// Peers are the hosts of etcd's other members, on which other API servers are likely to run.
	Peers []string `json:"peers,omitempty"`
	// Detour is set while the kubelet uses another API server.
	Detour *detour `json:"detour,omitempty"`
	// Tried has a key for each remedy that has been tried since the node was last healthy. Interrupted counts how many times in a
	// row a remedy has been cut short.
	Tried       []string                `json:"tried,omitempty"`
	Interrupted int                     `json:"interrupted,omitempty"`
	Actions     []v1alpha1.RescueAction `json:"actions,omitempty"`
	Warning     string                  `json:"warning,omitempty"`

	// stored is the content of the file.
	stored []byte
}

// verified is a manifest that has worked, with the files that it had then.
type verified struct {
	// Time is when the manifest was first known to work.
	Time  time.Time          `json:"time"`
	Data  []byte             `json:"data"`
	Files effective.Contents `json:"files,omitempty"`

	parsed *local.Manifest
}

func (v *verified) manifest(component v1alpha1.Component) *local.Manifest {
	if v.parsed == nil {
		v.parsed = local.ParseManifest(string(component)+".yaml", v.Data)
		v.parsed.Files = v.Files
	}
	return v.parsed
}

// readRecord starts afresh if the file is damaged, because the pod can record the manifests again.
func readRecord(n *local.Node) (*record, error) {
	data, err := n.Disk.ReadFile(n.Path(recordFile))
	var r *record
	if err == nil {
		r, err = format.Decode[record](format.RescueRecord, data)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, format.ErrDamaged) {
		r = &record{}
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", recordFile, err)
	}
	r.Version = format.RescueRecord.Version()
	r.stored = data
	if r.Verified == nil {
		r.Verified = map[v1alpha1.Component][]verified{}
	}
	if r.NotLoaded == nil {
		r.NotLoaded = map[v1alpha1.Component]string{}
	}
	if r.Served == nil {
		r.Served = map[v1alpha1.Component]bool{}
	}
	return r, nil
}

// save writes the record if it has changed.
func (r *record) save(n *local.Node) error {
	data, err := json.Marshal(r)
	if err != nil || bytes.Equal(data, r.stored) {
		return err
	}
	if err := n.WriteFile(recordFile, data); err != nil {
		return err
	}
	r.stored = data
	return nil
}
