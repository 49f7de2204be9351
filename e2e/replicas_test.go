//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/deploy"
)

// The helpers in this file look at the managers' pods and processes.

const (
	// managerProcess does not match the probes, which run the same binary.
	managerProcess  = "^/kubeadm-operator manager --"
	managerSelector = "--selector=app.kubernetes.io/component=manager"
	clusterGauge    = "kubeadm_operator_condition{"
)

var managerKey = client.ObjectKey{Namespace: namespace, Name: deploy.Manager}

// managerPIDs returns the managers' processes on a node.
func (c *cluster) managerPIDs(t testing.TB, node string) []string {
	t.Helper()
	// pgrep exits with 1 if it finds none.
	return strings.Fields(c.run(t, node, "sh", "-c", `pgrep --full "$0" || test $? = 1`, managerProcess))
}

// killManagers kills the managers without letting them clean up, and the kubelets start them again. It kills the standby too, because
// nobody can tell which manager leads while the API is down.
func (c *cluster) killManagers(t *testing.T) {
	t.Helper()
	eventually(t, "the managers are killed", func() error {
		err := errors.New("no manager is running")
		for _, node := range c.ControlPlanes {
			for _, pid := range c.managerPIDs(t, node) {
				c.run(t, node, "kill", "-KILL", pid)
				err = nil
			}
		}
		return err
	})
}

// managerLogs returns the logs of all managers. `kubectl logs deployment/…` might choose the standby.
//
// An API server closes its connections to the kubelets when it first loads a renewed client certificate, which fails that one request.
func (c *cluster) managerLogs(t testing.TB) (logs string) {
	t.Helper()
	eventuallyWithin(t, time.Minute, "the managers' logs can be read", func() (err error) {
		logs, err = c.Kubectl(t.Context(), "logs", "--namespace", namespace, managerSelector, "--prefix", "--tail=-1")
		return err
	})
	return logs
}

// leader returns the Pod that holds the lease.
func (c *cluster) leader(t testing.TB) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{}
	eventually(t, "a manager holds the lease", func() error {
		var lease coordinationv1.Lease
		if err := c.client.Get(t.Context(), managerKey, &lease); err != nil {
			return err
		}
		return c.client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: ptr.Deref(lease.Spec.HolderIdentity, "")}, pod)
	})
	return pod
}

// awaitManagers waits until the Deployment is fully available with two up-to-date pods and no other, and returns them.
func (c *cluster) awaitManagers(t *testing.T) []corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	eventually(t, "two managers are available", func() error {
		var deployment appsv1.Deployment
		if err := c.client.Get(t.Context(), managerKey, &deployment); err != nil {
			return err
		}
		if err := c.client.List(t.Context(), &pods, client.InNamespace(namespace), client.MatchingLabels(deployment.Spec.Selector.MatchLabels)); err != nil {
			return err
		}
		status := deployment.Status
		if status.ObservedGeneration != deployment.Generation || status.UpdatedReplicas != 2 || status.AvailableReplicas != 2 || len(pods.Items) != 2 {
			return fmt.Errorf("there are %d pods, and the Deployment's status is %+v", len(pods.Items), status)
		}
		return nil
	})
	return pods.Items
}

// updateManagers restarts the managers' Deployment, and returns the new pods.
func (c *cluster) updateManagers(t *testing.T) []corev1.Pod {
	t.Helper()
	before := c.awaitManagers(t)
	c.kubectl(t, "rollout", "restart", "--namespace", namespace, "deployment/"+deploy.Manager)
	after := c.awaitManagers(t)
	for _, pod := range after {
		if slices.ContainsFunc(before, func(old corev1.Pod) bool { return old.UID == pod.UID }) {
			t.Fatalf("pod %s was not replaced", pod.Name)
		}
	}
	return after
}

// scrape returns what port 9743 of a manager's node serves.
func (c *cluster) scrape(t *testing.T, pod *corev1.Pod) (string, error) {
	return c.Exec(t.Context(), pod.Spec.NodeName, nil, "curl", "--silent", "--show-error", "--fail", "--max-time", "10", "http://"+pod.Status.HostIP+":9743/metrics")
}

// awaitGauges waits until the port on the leader's node serves the cluster's gauges, and returns the leader.
func (c *cluster) awaitGauges(t *testing.T) (leader *corev1.Pod) {
	t.Helper()
	eventually(t, "the leader serves the cluster's gauges", func() error {
		leader = c.leader(t)
		text, err := c.scrape(t, leader)
		if err == nil && !strings.Contains(text, clusterGauge) {
			err = errors.New("the metrics do not include the cluster's gauges")
		}
		return err
	})
	return leader
}

// shareOneNode checks that two managers can run on one node, and that each liveness probe reaches its own manager.
func (c *cluster) shareOneNode(t *testing.T) {
	node := c.ControlPlanes[0]
	pods := c.updateManagers(t)
	c.awaitGauges(t)

	frozen := c.managerPIDs(t, node)[0]
	c.run(t, node, "kill", "-STOP", frozen)
	var failures []string
	for _, pod := range pods {
		probe := pod.Spec.Containers[0].LivenessProbe.Exec.Command
		if _, err := c.Kubectl(t.Context(), slices.Concat([]string{"exec", "--namespace", namespace, pod.Name, "--"}, probe)...); err != nil {
			failures = append(failures, err.Error())
		}
	}
	c.run(t, node, "kill", "-CONT", frozen)
	if len(failures) != 1 || !strings.Contains(failures[0], "the manager is not responding") {
		t.Errorf("want only the frozen manager's probe to fail, have %q", failures)
	}
}
