// Package format holds the version and the migrations of each format that the operator stores.
//
// Every format is a JSON object with a "version" field. A release reads every version that an earlier release wrote, and refuses
// later versions. To change a format, append a Migration to it below. That raises the version of that format only.
package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// The formats. docs/architecture.md says where each is stored.
var (
	Request = Format{}
	// A Journal embeds a Result, and a NodeRecord embeds an Inspection. So a change to the embedded format also needs a
	// Migration in the format that embeds it.
	Result     = Format{}
	Inspection = Format{}
	Page       = Format{}

	Journal         = Format{}
	Revision        = Format{}
	ReplacedFields  = Format{}
	RehearsalScript = Format{}

	// BackupContents is backup.json in a backup of etcd. BackupRecord is the file beside a backup, on a node or in an S3 store.
	BackupContents     = Format{}
	BackupRecord       = Format{}
	StoreReport        = Format{}
	VerificationScript = Format{}
	RestoreJournal     = Format{}
	RestoreMessage     = Format{}
	RescueRecord       = Format{}
	RotationRecord     = Format{}

	NodeRecord          = Format{}
	HistoryEntry        = Format{}
	ReplacedConfig      = Format{}
	PreviousProxyConfig = Format{}
	AddonInventory      = Format{}
)

// Format is one kind of stored data. Its first Migration converts version 1 to version 2, and so on.
type Format []Migration

// Migration changes the fields of a stored object into those of the next version.
type Migration func(fields map[string]json.RawMessage) error

// Version is the version that this release writes.
func (f Format) Version() int { return len(f) + 1 }

// ErrDamaged is returned instead of the JSON decoder's own error, which could quote a secret.
var ErrDamaged = errors.New("the data is cut off or damaged")

// Decode reads data of this release's version, or of any earlier one.
func Decode[T any](f Format, data []byte) (*T, error) {
	data, err := f.upToDate(data)
	if err != nil {
		return nil, err
	}
	value := new(T)
	if json.Unmarshal(data, value) != nil {
		return nil, ErrDamaged
	}
	return value, nil
}

// upToDate converts data to the version that this release writes.
func (f Format) upToDate(data []byte) ([]byte, error) {
	// This is a fast path for data that this release wrote. The manager reads every node record in each pass, so parsing it
	// twice would be costly.
	if bytes.HasPrefix(data, fmt.Appendf(nil, `{"version":%d,`, f.Version())) {
		return data, nil
	}
	var head struct {
		Version int `json:"version"`
	}
	if json.Unmarshal(data, &head) != nil {
		return nil, ErrDamaged
	}
	if head.Version < 1 || head.Version > f.Version() {
		return nil, fmt.Errorf("the data has format version %d, and this release of kubeadm-operator reads only versions 1 to %d",
			head.Version, f.Version())
	}
	return f.migrate(data, head.Version)
}

func (f Format) migrate(data []byte, from int) ([]byte, error) {
	if from == f.Version() {
		return data, nil
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) != nil {
		return nil, ErrDamaged
	}
	for _, migration := range f[from-1:] {
		if migration(fields) != nil {
			return nil, ErrDamaged
		}
	}
	fields["version"] = fmt.Append(nil, f.Version())
	return json.Marshal(fields)
}
