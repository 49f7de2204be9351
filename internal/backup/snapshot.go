package backup

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"hash"
)

// SnapshotHash checks a snapshot of etcd while the snapshot is written to it. etcd ends a snapshot with the SHA-256 of the rest,
// but etcd's client checks only the length.
type SnapshotHash struct {
	body hash.Hash
	// tail holds the last bytes, which are not in body yet because they may be etcd's hash.
	tail []byte
	size int64
}

// NewSnapshotHash returns a SnapshotHash that has seen no data.
func NewSnapshotHash() *SnapshotHash { return &SnapshotHash{body: sha256.New()} }

func (h *SnapshotHash) Write(data []byte) (int, error) {
	h.size += int64(len(data))
	h.tail = append(h.tail, data...)
	if extra := len(h.tail) - sha256.Size; extra > 0 {
		h.body.Write(h.tail[:extra])
		h.tail = append(h.tail[:0], h.tail[extra:]...)
	}
	return len(data), nil
}

// Finish returns the SHA-256 of the whole snapshot, or an error if the snapshot does not end with the right hash.
func (h *SnapshotHash) Finish() ([]byte, error) {
	if !bytes.Equal(h.body.Sum(nil), h.tail) {
		return nil, errors.New("the snapshot does not match the hash that etcd sent with it")
	}
	h.body.Write(h.tail)
	return h.body.Sum(nil), nil
}
