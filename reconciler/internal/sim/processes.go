package sim

import (
	"context"
	"slices"
	"syscall"

	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/internal/machine"
)

func (n *node) nextPID() int {
	n.lastPID++
	return 1000 + n.lastPID
}

func (c *container) Kubelet() (pid int, args []string) {
	if !c.hostPID && !c.seesProcesses || c.n.kubelet.pid == 0 {
		return 0, nil
	}
	return c.n.kubelet.pid, []string{kubeletBinary, "--config=" + kubelet.ConfigFile, "--bootstrap-kubeconfig=" + bootstrapFile}
}

// Running finds only the control plane's processes, because the modelled nodes run no kube-proxy.
func (c *container) Running(names ...string) (found []machine.Process) {
	c.process.Check()
	for _, s := range c.n.podSlots {
		if p := s.pod; (c.hostPID || c.seesProcesses) && p != nil && p.process != nil && slices.Contains(names, string(p.component)) {
			found = append(found, machine.Process{PID: p.process.pid, Args: p.pod.Spec.Containers[0].Command, Static: true})
		}
	}
	return found
}

func (c *container) Kill(pid int) error {
	c.process.Check()
	if !c.hostPID {
		return syscall.ESRCH
	}
	if pid == c.n.kubelet.pid {
		c.n.stopKubelet(kubeletRestart)
		return nil
	}
	for _, s := range c.n.podSlots {
		if s.pod != nil && s.pod.process != nil && s.pod.process.pid == pid {
			s.exit(137, "it was killed")
			c.n.w.refreshHealth()
			return nil
		}
	}
	return syscall.ESRCH
}

func (c *container) LookPath(binary string) (string, error) { return "/" + binary, nil }

// Run answers as `kubelet --version` does, because a writer in the simulator runs no other command.
func (c *container) Run(_ context.Context, binary string, _ ...string) ([]byte, error) {
	version, err := c.view.ReadFile(binary)
	return append([]byte("Kubernetes "), version...), err
}

func (c *container) AvailableMemory() (uint64, error) { return 8 << 30, nil }
