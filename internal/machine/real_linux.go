package machine

import (
	"path/filepath"

	"k8s.io/utils/clock"
)

// Real returns the node on which this process runs. root is the path at which the process sees the node's root directory.
func Real(root string) Machine {
	return Machine{
		Root:      root,
		Disk:      realDisk{},
		Clock:     clock.RealClock{},
		Network:   RealNetwork(),
		Processes: RealProcesses(filepath.Join(root, "proc")),
		Etcd:      realEtcd{root: root},
		Peers:     realPeers{root: root},
	}
}
