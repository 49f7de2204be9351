package addon

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// The objects go through kstatus, so that this test fails if a later version words a message differently.
func TestHealthIsInPlainWords(t *testing.T) {
	const (
		daemonSet  = "apiVersion: apps/v1, kind: DaemonSet, metadata: {generation: 2}, "
		deployment = "apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}, spec: {replicas: 3}, "
		allUpdated = "observedGeneration: 2, replicas: 3, updatedReplicas: 3"
	)
	for text, want := range map[string]string{
		daemonSet + "status: {}": "Kubernetes has not started to roll it out yet",
		daemonSet + "status: {observedGeneration: 2, desiredNumberScheduled: 4}":        "0 of 4 pods have been created",
		deployment + "status: {observedGeneration: 1}":                                  "its controller has not acted on the latest change yet",
		deployment + "status: {observedGeneration: 2, replicas: 1}":                     "1 of 3 pods have been created",
		deployment + "status: {observedGeneration: 2, replicas: 3}":                     "0 of 3 pods have the latest settings",
		deployment + "status: {observedGeneration: 2, replicas: 4, updatedReplicas: 3}": "waiting for old pods to stop (1 left)",
		deployment + "status: {" + allUpdated + ", availableReplicas: 2}":               "2 of 3 pods are available",
		deployment + "status: {" + allUpdated + ", availableReplicas: 3}":               "0 of 3 pods are Ready",
		"apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Pending}":         "the claim has no volume, and is in the phase Pending",
		"apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition":           "the API server does not serve the new kind yet",
		"apiVersion: v1, kind: Pod, status: {phase: Pending}":                           "Pod is in the Pending phase",
	} {
		live := &object{}
		if err := yaml.Unmarshal([]byte("{"+text+"}"), live); err != nil {
			t.Fatal(err)
		}
		if got := healthOf(reference{}, live); got.Good() || !strings.HasPrefix(got.Message, want) {
			t.Errorf("%s: want %q, got %+v", text, want, got)
		}
	}
}
