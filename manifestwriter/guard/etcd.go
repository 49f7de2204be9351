package guard

import (
	"math"
	"path"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// movedDataMounts objects to adding, removing or changing a mount inside etcd's data or WAL directory.
func movedDataMounts(before, after view) (found []Objection) {
	for _, flag := range []string{"data-dir", "wal-dir"} {
		was, now := before.value(flag), after.value(flag)
		// A move of the whole directory is caught by protectedFlags.
		if was == "" || before.hostLocation(was) != after.hostLocation(now) {
			continue
		}
		parts := slices.Concat(before.mountsInside(was), after.mountsInside(now))
		slices.Sort(parts)
		for _, part := range slices.Compact(parts) {
			if from, to := before.hostLocation(path.Join(was, part)), after.hostLocation(path.Join(now, part)); from != to {
				found = append(found, objectionf(v1alpha1.GuardNodeIdentity,
					"a mount would move %s, which is inside etcd's --%s, from %s to %s. %s. Keep the current mounts",
					path.Join(now, part), flag, from, to, emptyStore)...)
			}
		}
	}
	return found
}

// mountsInside returns the paths of the mounts below a directory, relative to that directory.
func (v view) mountsInside(dir string) (parts []string) {
	for _, mount := range v.container.VolumeMounts {
		if part, inside := staticpod.Within(dir, mount.MountPath); inside && part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

const (
	quotaFlag    = "quota-backend-bytes"
	defaultQuota = 2 << 30
	noQuota      = math.MaxInt64
	unknownQuota = noQuota - 1
	mebibyte     = 1 << 20
)

// lowQuota objects to lowering the quota so far that the database would fill 90% of it or more.
func (c Change) lowQuota(before, after view) []Objection {
	if before.value(quotaFlag) == after.value(quotaFlag) {
		return nil
	}
	was := quota(before, nil)
	now := quota(after, slices.Concat(c.Cluster.ExtraEnvs, c.Node.ExtraEnvs))
	threshold := now - now/10
	// The change might be raising the quota, so object only if the database would not fit at all.
	if was == unknownQuota {
		threshold = now
	}
	if now >= was || c.DatabaseBytes == 0 || c.DatabaseBytes < threshold {
		return nil
	}
	enough := (c.DatabaseBytes/mebibyte + 1) * 2 * mebibyte
	return objectionf(v1alpha1.GuardEtcdQuota, "etcd's database uses %d MiB, so a quota of %d MiB would leave less than 10%% free. "+
		"When etcd is full, it refuses every write, including the edit that would raise the quota again. Set --%s to %d or more",
		c.DatabaseBytes/mebibyte, now/mebibyte, quotaFlag, enough)
}

// quota returns an etcd member's quota in bytes. The quota can also come from an environment variable. Outside its node, a Pod
// has only digests of its variables, so the real values are taken from specified, which holds the variables in the specs.
func quota(v view, specified []v1alpha1.EnvVar) int64 {
	if v.value(quotaFlag) == "" {
		return defaultQuota
	}
	text := staticpod.FlagValue(v.container, quotaFlag)
	if text == "" {
		for _, env := range staticpod.Env(v.container) {
			if env.Name == etcdVariable(quotaFlag) {
				text = env.Value
			}
		}
		for _, env := range specified {
			if env.Name == etcdVariable(quotaFlag) {
				text = env.Value
			}
		}
	}
	bytes, err := strconv.ParseInt(text, 0, 64)
	switch {
	case err != nil:
		return unknownQuota
	case bytes < 0:
		return noQuota
	case bytes == 0:
		return defaultQuota
	}
	return bytes
}

// EtcdQuota returns the quota of an etcd member in bytes, or 0 if it has none or that is not known. The container must have its
// real environment variables.
func EtcdQuota(member *corev1.Container) int64 {
	if bytes := quota(view{component: v1alpha1.ComponentEtcd, container: member}, nil); bytes < unknownQuota {
		return bytes
	}
	return 0
}

// ForcesNewCluster reports whether an etcd container removes all other members each time that it starts.
func ForcesNewCluster(member *corev1.Container) bool {
	return view{component: v1alpha1.ComponentEtcd, container: member}.isOn("force-new-cluster")
}
