package observe

import "strconv"

// Revision returns the revision of etcd that a resourceVersion stands for. It returns 0 if the resourceVersion is not a number,
// which does not happen with the etcd that kubeadm runs.
func Revision(resourceVersion string) int64 {
	revision, _ := strconv.ParseInt(resourceVersion, 10, 64)
	return revision
}
