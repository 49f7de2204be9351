package reconciler

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
)

// requireDeletedByARestore checks that a restore of etcd would delete a Job, a pod or a Secret that the manager creates. Every
// world calls it for every such object, so it sees the real name of each kind of Job that any test runs.
func requireDeletedByARestore(t testing.TB, object client.Object) {
	names := map[string]string{}
	switch name := object.GetName(); object.(type) {
	case *batchv1.Job:
		// The API server shortens the prefix of a generated name to 58 characters.
		prefix := name + "-"
		names["jobs"] = name
		names["pods"] = prefix[:min(len(prefix), 58)] + "x7k2q"
	case *corev1.Pod:
		names["pods"] = name
	case *corev1.Secret:
		names["secrets"] = name
	}
	for resource, name := range names {
		if !backup.Leftovers[resource].MatchString(name) {
			t.Errorf("a restore of etcd would bring back %s/%s, because backup.Leftovers does not match that name", resource, name)
		}
	}
}

func TestARestoreDeletesTheManagersWorkAndNothingElse(t *testing.T) {
	w := adoptedWorld(t, 1)
	w.setFlags(controllerManager, "--v=2")
	var configMaps corev1.ConfigMapList
	must(t, admin.List(w.ctx, &configMaps, client.InNamespace(namespace)))
	var deleted []string
	for _, configMap := range configMaps.Items {
		if backup.Leftovers["configmaps"].MatchString(configMap.Name) {
			deleted = append(deleted, configMap.Name)
		}
	}
	requireEqual(t, "the ConfigMaps that a restore deletes", []string{observe.AdoptionName, observe.SlotsName}, deleted)

	removal := &Removal{Client: admin, Manager: managerPod()}
	_, _, err := removal.Purge(w.ctx)
	must(t, err)
	var jobs batchv1.JobList
	must(t, admin.List(w.ctx, &jobs, client.InNamespace(namespace)))
	requireEqual(t, "the Jobs that purge a node", 1, len(jobs.Items))
	requireDeletedByARestore(t, &jobs.Items[0])

	for resource, names := range map[string][]string{
		// The hash in the name of a Deployment's pod has at most ten characters.
		"pods":       {name + "-5d4c7b9f68-b2c4d", name + "-2456789bcd-24567", "manager"},
		"jobs":       {"nightly-29345678"},
		"secrets":    {"s3", "node-pool-credentials", "sh.helm.release.v1." + name + ".v1"},
		"configmaps": {"kube-root-ca.crt", "s3-ca", "adoption-notes"},
	} {
		for _, kept := range names {
			if backup.Leftovers[resource].MatchString(kept) {
				t.Errorf("a restore of etcd would delete %s/%s", resource, kept)
			}
		}
	}
}
