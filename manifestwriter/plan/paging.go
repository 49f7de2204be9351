package plan

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/format"
)

// Page is a piece of a compressed Inspection that fits in a termination message. Each page is fetched by a separate Job.
type Page struct {
	Version int `json:"version"`
	// Whole is the digest of the data of all pages. It shows whether the node changed between fetching two pages.
	Whole string `json:"whole"`
	Count int    `json:"count"`
	Data  []byte `json:"data"`
	// Sizes has the sizes of etcd's databases, and is set only on the last page. They change all the time, so if they were part of
	// Data, no two Jobs would return pages that belong together.
	Sizes []int64 `json:"sizes,omitempty"`
}

const (
	pageBytes = (MessageLimit - 96) / 4 * 3 // The space that is left after base64 encoding and the other fields.
	// MaxPages limits the size of an Inspection. An ordinary node needs one page.
	MaxPages = 32
	// maxInspectionBytes limits the size after decompression. Without it, a node could send a small page that expands until it fills
	// the manager's memory, or no longer fits into the Secret in which the manager stores it.
	maxInspectionBytes = 512 << 10
)

// sizeBytes is the room that one of Page.Sizes takes from Page.Data. It is enough for a database of 900 GB.
const sizeBytes = 12

// sizes returns the fields of the inspection that change with every write to etcd.
func (i *Inspection) sizes() []*int64 {
	fields := []*int64{&i.DatabaseBytes}
	if i.Etcd != nil {
		for n := range i.Etcd.Members {
			fields = append(fields, &i.Etcd.Members[n].Size, &i.Etcd.Members[n].InUse)
		}
	}
	return fields
}

func (i *Inspection) splitOffSizes() (rest Inspection, sizes []int64) {
	rest = *i
	if i.Etcd != nil {
		rest.Etcd = new(*i.Etcd)
		rest.Etcd.Members = slices.Clone(i.Etcd.Members)
	}
	for _, field := range rest.sizes() {
		sizes = append(sizes, *field)
		*field = 0
	}
	return rest, sizes
}

// Pages compresses and splits the inspection.
func (i *Inspection) Pages() ([]Page, error) {
	rest, sizes := i.splitOffSizes()
	data, err := json.Marshal(rest)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if _, err := writer.Write(data); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	chunks := slices.Collect(slices.Chunk(packed.Bytes(), pageBytes))
	// The sizes get a page of their own if they do not fit on the last one. The JSON key "sizes" counts as one more size.
	if needed := (len(sizes) + 1) * sizeBytes; len(chunks[len(chunks)-1])+needed > pageBytes {
		chunks = append(chunks, nil)
	}
	if len(chunks) > MaxPages || len(data) > maxInspectionBytes {
		return nil, fmt.Errorf("the manifests are too large to report: the limit is %d KiB, and %d KiB compressed",
			maxInspectionBytes>>10, MaxPages*pageBytes>>10)
	}
	pages := make([]Page, len(chunks))
	for n, chunk := range chunks {
		pages[n] = Page{Version: format.Page.Version(), Whole: digest.Of(packed.String()), Count: len(chunks), Data: chunk}
	}
	pages[len(pages)-1].Sizes = sizes
	return pages, nil
}

// Assemble is the reverse of Pages.
func Assemble(pages []Page) (*Inspection, error) {
	var packed bytes.Buffer
	for _, page := range pages {
		packed.Write(page.Data)
	}
	if len(pages) == 0 || digest.Of(packed.String()) != pages[0].Whole {
		return nil, errors.New("the pages of the inspection are incomplete, or come from different inspections")
	}
	reader, err := gzip.NewReader(&packed)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(reader, maxInspectionBytes))
	if err != nil {
		return nil, err
	}
	found, err := Decode[Inspection](data)
	if err != nil {
		return nil, err
	}
	// An earlier release has left the sizes in the data.
	if sizes, fields := pages[len(pages)-1].Sizes, found.sizes(); len(sizes) == len(fields) {
		for n, field := range fields {
			*field = sizes[n]
		}
	}
	return found, nil
}
