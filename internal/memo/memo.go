// Package memo remembers the results of functions that depend only on their input. The manager and the rescue pod look at the same
// manifests and certificates again and again, and most of their work would otherwise go into computing the same results.
package memo

import (
	"crypto/sha256"
	"encoding/binary"

	"k8s.io/utils/lru"
)

// Cache holds the most recently used results of one function. It is safe for concurrent use.
type Cache[V any] struct{ results *lru.Cache }

// New returns a cache that holds at most size results.
func New[V any](size int) Cache[V] { return Cache[V]{lru.New(size)} }

// Get returns the result of compute, which it calls only if it has no result for that input. The input has to contain everything
// that compute depends on. Callers share the result, so they must not change it. An error is not remembered.
func (c Cache[V]) Get(compute func() (V, error), input ...[]byte) (V, error) {
	hash := sha256.New()
	for _, part := range input {
		hash.Write(binary.AppendUvarint(nil, uint64(len(part))))
		hash.Write(part)
	}
	key := [sha256.Size]byte(hash.Sum(nil))
	if result, found := c.results.Get(key); found {
		return result.(V), nil
	}
	result, err := compute()
	if err == nil {
		c.results.Add(key, result)
	}
	return result, err
}
