// Package format holds the version and the migrations of each format that the operator stores.
//
// Every format is a JSON object with a "version". A release reads every version that an earlier release wrote, and
// refuses a later one. To change a format, append a Migration to it below. That raises its version, and no other's.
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
	// Result is also embedded in a Journal, and Inspection in a NodeRecord. A change to one needs a Migration in both.
	Result     = Format{}
	Inspection = Format{}
	Page       = Format{}

	Journal         = Format{}
	Revision        = Format{}
	ReplacedFields  = Format{}
	RehearsalScript = Format{}

	NodeRecord          = Format{}
	HistoryEntry        = Format{}
	ReplacedConfig      = Format{}
	PreviousProxyConfig = Format{}
	AddonInventory      = Format{}
)

// Format is one kind of stored data. Its first Migration leads from version 1 to version 2, and so on.
type Format []Migration

// Migration changes the fields of a stored object into those of the next version.
type Migration func(fields map[string]json.RawMessage) error

// Version is the version that this release writes.
func (f Format) Version() int { return len(f) + 1 }

// ErrDamaged stands for the JSON decoder's own error, which could quote a secret.
var ErrDamaged = errors.New("it is cut off or damaged")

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

// upToDate returns data as this release's version has it.
func (f Format) upToDate(data []byte) ([]byte, error) {
	// Each pass of the loop reads every node's record, so what this release wrote is not parsed twice.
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
		return nil, fmt.Errorf("it has format version %d, and this release reads up to version %d", head.Version, f.Version())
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
