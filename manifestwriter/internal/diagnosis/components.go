package diagnosis

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/instance"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/staticpods"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

func (e *examination) checkComponent(ctx context.Context, component v1alpha1.Component) {
	m := e.manifests[component]
	switch {
	case m == nil:
		e.add(e.restoreOr(component, "Move it back, or create it again with `kubeadm init phase`"),
			"%s has no manifest in %s", component, local.ManifestsDir)
	case m.Blocked && e.down[component]:
		e.add("Leave exactly one regular file for each component in "+local.ManifestsDir, "%v", m.Problem)
	case m.Pod == nil:
		e.add(e.restoreOr(component, "Correct the file"), "the manifest of %s cannot be read: %v", component, m.Problem)
	case e.down[component]:
		e.explainFailure(ctx, component, m)
	case component == etcd:
		e.checkAlarms(ctx, m)
	}
}

// restoreOr returns the command that restores a backup of a manifest. If there is no backup, it returns the other repair.
func (e *examination) restoreOr(component v1alpha1.Component, other string) string {
	if !staticpods.HasOtherBackup(e.node, component, e.manifests[component]) {
		return other
	}
	return fmt.Sprintf("Run `kubeadm-operator node restore %s`, which restores the newest backup that differs", component)
}

func (e *examination) explainFailure(ctx context.Context, component v1alpha1.Component, m *local.Manifest) {
	correct := e.restoreOr(component, "Correct "+local.ManifestsDir+"/"+m.Name)
	c, err := staticpod.Container(m.Pod, string(component))
	if err != nil {
		e.add(correct, "%v", m.Problem)
		return
	}
	if cause := e.missingPath(m.Pod, c); cause != "" {
		e.add(correct+". If the path is right and the file was deleted, put the file back instead", "%s cannot start, because %s", component, cause)
		return
	}
	logs := e.node.Logs()
	_, restarts, _ := logs.Newest(m.Pod, c.Name, nil)
	secrets := staticpod.Secrets(m.Pod)
	running := len(e.node.ProcessesOf(component)) > 0
	output := e.node.LastWords(component, m.Pod, c)
	if e.matchSymptom(component, output, secrets, correct) {
		return
	}
	switch {
	case component == etcd && running && e.lacksQuorum(ctx, c):
	case component != etcd && e.down[etcd], !component.CarriesAPI() && e.down[apiServer]: // The cause has been named.
	case component == apiServer && !e.reachesEtcd(ctx, c):
		e.add("If etcd is running elsewhere, check the network. If the address is wrong: "+correct,
			"the API server cannot connect to any address in --etcd-servers=%s", staticpod.FlagValue(c, "etcd-servers"))
	case !running && (restarts < 0 || e.isNeverStarted(m.Pod, c)):
		e.add("Run `journalctl -u kubelet -n 50` to see why. If the manifest is wrong: "+correct,
			"the kubelet has not started %s. It may be unable to get the image %s", component, c.Image)
	case running && restarts <= 0:
		e.add("If it has only just started, wait. Otherwise: "+correct, "%s",
			instance.Explain(string(component)+" is running, but fails its probe", logs.LastRun(m.Pod, c.Name), secrets))
	default:
		e.add(correct, "%s", instance.Explain(string(component)+" keeps exiting", output, secrets))
	}
}

// isNeverStarted reports whether the kubelet has created a newer pod than the last one that has a log.
func (e *examination) isNeverStarted(pod *corev1.Pod, c *corev1.Container) bool {
	instances := e.node.Logs().Instances(pod)
	started, _, _ := e.node.Logs().Newest(pod, c.Name, nil)
	return len(instances) > 0 && instances[len(instances)-1] != started
}

// missingPath says which volume or file the container needs and does not have, or returns "".
func (e *examination) missingPath(pod *corev1.Pod, c *corev1.Container) string {
	mustExist := []corev1.HostPathType{corev1.HostPathDirectory, corev1.HostPathFile, corev1.HostPathSocket}
	for _, volume := range pod.Spec.Volumes {
		if host := volume.HostPath; host != nil && host.Type != nil && slices.Contains(mustExist, *host.Type) && !e.node.Exists(host.Path) {
			return fmt.Sprintf("its volume %s needs %s, which does not exist", volume.Name, host.Path)
		}
	}
	for _, flag := range staticpod.Flags(c) {
		for _, file := range kubeadm.FilesRead(flag) {
			switch onHost := staticpod.OnHost(pod, c, file); {
			case staticpod.MountOver(c, file) == nil:
				return fmt.Sprintf("--%s names %s, which is not mounted in its container", flag.Name, file)
			case onHost != "" && !e.node.Exists(onHost):
				return fmt.Sprintf("--%s names %s, which does not exist", flag.Name, onHost)
			}
		}
	}
	return ""
}

// symptom is a line that a component logs as it exits.
type symptom struct {
	// only, if set, is the component that the symptom applies to.
	only v1alpha1.Component
	line *regexp.Regexp
	// cause follows the component's name. repair is empty if the manifest has to be corrected.
	cause, repair string
}

const replaceMember = "If the other members are healthy, run `kubectl kubeadm etcd replace NODE`. If no Job can reach this node, run " +
	"`kubeadm-operator node etcd replace --via ADDRESS` with the address of another control-plane node. " +
	"If there is no other member, restore a backup with `kubeadm-operator node etcd restore`"

var symptoms = []symptom{
	{"", regexp.MustCompile(`unknown flag|flag provided but not defined|invalid argument "|invalid (boolean )?value "`), "refuses a flag", ""},
	{"", regexp.MustCompile(`address already in use`), "cannot listen, because another process has its port",
		"Find that process with `ss -ltnp`, and stop it. If it is an earlier instance, run `systemctl restart kubelet` first"},
	{"", regexp.MustCompile(`no space left on device`), "cannot write, because a disk is full", "Free some space. `df -h` shows which disk it is"},
	{etcd, regexp.MustCompile(`permanently removed from the cluster|has already been bootstrapped`),
		"has been removed from its cluster, or has lost its data", replaceMember},
	{etcd, regexp.MustCompile(`invalid database|failed to open database|crc mismatch|failed to recover v3 backend|failed to find database ` +
		`snapshot|freepages: failed|invalid page type|checksum error|found data inconsistency|walpb: |failed to read WAL|wal: `),
		"has a corrupt database", replaceMember},
	{apiServer, regexp.MustCompile(`error while parsing (encryption provider configuration )?file|decoding encryption provider`),
		"cannot read its encryption config", "Correct that file, and keep every key in it"},
}

func (e *examination) matchSymptom(component v1alpha1.Component, output, secrets []string, correct string) (found bool) {
	// Earlier lines may be about trouble that the component has got over.
	const lastLines = 400
	output = output[max(0, len(output)-lastLines):]
	for _, s := range symptoms {
		if at := slices.IndexFunc(output, s.line.MatchString); at >= 0 && (s.only == "" || s.only == component) {
			repair := s.repair
			if repair == "" {
				repair = correct
			}
			e.add(repair, "%s", instance.Explain(string(component)+" "+s.cause, output[at:at+1], secrets))
			return true
		}
	}
	return false
}

func (e *examination) reachesEtcd(ctx context.Context, server *corev1.Container) bool {
	urls := strings.Split(staticpod.FlagValue(server, "etcd-servers"), ",")
	return slices.ContainsFunc(urls, func(url string) bool { return e.node.Reaches(ctx, url) })
}
