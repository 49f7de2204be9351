package local

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
)

// Kill ends a process, unless it has already ended.
func (n *Node) Kill(pid int) error {
	if err := n.Processes.Kill(pid); !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}

// KillKubelet ends the kubelet, if it is running, so that init starts it again. It does not wait for that.
func (n *Node) KillKubelet() error {
	if pid, _ := n.Processes.Kubelet(); pid != 0 {
		if err := n.Kill(pid); err != nil {
			return fmt.Errorf("the kubelet cannot be restarted: %w", err)
		}
	}
	return nil
}

// ProcessesOf returns the processes of those components. It leaves out the processes of ordinary pods and of the user's other
// static pods, which may run an etcd or an API server of their own.
func (n *Node) ProcessesOf(components ...v1alpha1.Component) []machine.Process {
	var names []string
	for _, component := range components {
		names = append(names, string(component))
	}
	others, _ := n.OtherManifests() // Without the directory there are none.
	return slices.DeleteFunc(n.Processes.Running(names...), func(p machine.Process) bool {
		return !p.Static || slices.ContainsFunc(others, func(m *Manifest) bool { return m.Runs(p) })
	})
}

// Runs reports whether a process has the command line of one of the manifest's containers.
func (m *Manifest) Runs(p machine.Process) bool {
	return slices.ContainsFunc(m.Pod.Spec.Containers, func(c corev1.Container) bool {
		return slices.Equal(slices.Concat(c.Command, c.Args), p.Args)
	})
}

// LastWords returns the output of the last run of a component that has ended. While the kubelet waits to start a container again,
// it keeps only the log of that run.
func (n *Node) LastWords(component v1alpha1.Component, pod *corev1.Pod, c *corev1.Container) []string {
	if len(n.ProcessesOf(component)) > 0 {
		return n.Logs().LastCrash(pod, c.Name)
	}
	return n.Logs().LastRun(pod, c.Name)
}
