package machine

import (
	"context"
	"errors"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// runLimit is the time after which a command that hangs is killed. The writer only runs commands that check their settings and
// exit.
const runLimit = time.Minute

type realProcesses struct {
	// procDir is where procfs is mounted.
	procDir string
}

// RealProcesses returns the processes of the procfs that is mounted at a directory.
func RealProcesses(procDir string) Processes { return realProcesses{procDir: procDir} }

// Kubelet only accepts a process whose parent is init, and so ignores a kubelet that runs in a pod.
func (r realProcesses) Kubelet() (pid int, args []string) {
	proc, err := procfs.NewFS(r.procDir)
	if err != nil {
		return 0, nil
	}
	all, _ := proc.AllProcs() // If no process can be listed, no kubelet is found.
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.Comm == "kubelet" && stat.PPID == 1 {
			if args, err := p.CmdLine(); err == nil && len(args) > 0 {
				return p.PID, args
			}
		}
	}
	return 0, nil
}

// staticPodGroup matches the control group of a static pod. Its UID is a hash, while the UID of any other pod has separators.
var staticPodGroup = regexp.MustCompile(`pod[0-9a-f]{32}`)

func (r realProcesses) Running(names ...string) (found []Process) {
	proc, err := procfs.NewFS(r.procDir)
	if err != nil {
		return nil
	}
	all, _ := proc.AllProcs() // If no process can be listed, none is found.
	for _, p := range all {
		// A process that has ended in the meantime has no command line.
		if args, _ := p.CmdLine(); len(args) > 0 && slices.Contains(names, path.Base(args[0])) {
			groups, _ := p.Cgroups()
			static := slices.ContainsFunc(groups, func(group procfs.Cgroup) bool { return staticPodGroup.MatchString(group.Path) })
			found = append(found, Process{PID: p.PID, Args: args, Static: static})
		}
	}
	return found
}

// Kill uses SIGKILL, so that systemd also restarts a unit that has Restart=on-failure.
func (realProcesses) Kill(pid int) error { return syscall.Kill(pid, syscall.SIGKILL) }

func (realProcesses) LookPath(program string) (string, error) { return exec.LookPath(program) }

func (realProcesses) Run(ctx context.Context, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	return exec.CommandContext(ctx, program, args...).CombinedOutput()
}

func (r realProcesses) AvailableMemory() (uint64, error) {
	proc, err := procfs.NewFS(r.procDir)
	if err != nil {
		return 0, err
	}
	memory, err := proc.Meminfo()
	if err != nil {
		return 0, err
	}
	if memory.MemAvailableBytes == nil {
		return 0, errors.New("/proc/meminfo has no MemAvailable")
	}
	return *memory.MemAvailableBytes, nil
}
