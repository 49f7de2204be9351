package reconciler

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/plan"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
)

// kubelet simulates one node for the controllers. Its manifests are real files, and its Jobs run the real writer on them.
// No component runs, so nothing is probed, and the test says which ones are healthy.
type kubelet struct {
	w          *world
	name, root string
	// A frozen node runs no Job and reports nothing, as if its API server were not responding.
	frozen bool
	// A stalled node runs no writer.
	stalled bool
	// hangsAt is a step of a backup, such as "Verify", whose Job never ends.
	hangsAt  string
	crashing map[v1alpha1.Component]bool
	// unpulled is an image that the node cannot pull.
	unpulled string
	// startsNoProbe fails the cluster check that starts a Pod.
	startsNoProbe bool
	// lagging keeps a component's old mirror pod.
	lagging map[v1alpha1.Component]bool
	// starting keeps a mirror pod from being Ready, as the delay of a startup probe does. down fails the inspection's probe.
	starting, down map[v1alpha1.Component]bool
	etcd           *plan.EtcdHealth
	disk           etcdDisk
	// rescue is what the node reports about its rescue pod, or nil if it has none.
	rescue *plan.RescueReport
	// admit changes each mirror pod, as a webhook would.
	admit func(*corev1.Pod)
	// answer, if set, is called before a writer runs. If it returns a result, that result is used and the writer does not run.
	answer func(plan.Request) []byte
	// verdict, if set, decides how a rehearsal ends. It returns "" to pass, an error message to fail, or hangs to never finish.
	verdict func(plan.Request) string

	// program, if set, is the path of the kubelet's binary. programsTried are the paths that the Jobs of a kubelet upgrade used.
	program       string
	programsTried []string

	// unreachable is the error that a probe Job reports for the Service that it connects to, or "" if the Service can be reached.
	unreachable string

	// parsed are the static pods that were last read, and parsedFiles the files that they were read from.
	parsed      map[v1alpha1.Component]staticPod
	parsedFiles map[string]string
	// flagsOnly, if set, is why a rehearsal on this node can only parse flags.
	flagsOnly string
}

const hangs = "hangs"

func (w *world) addNode(name string) *kubelet {
	k := &kubelet{w: w, name: name, root: w.t.TempDir(), crashing: map[v1alpha1.Component]bool{}, lagging: map[v1alpha1.Component]bool{}}
	must(w.t, os.MkdirAll(filepath.Dir(k.path(etcd)), 0o700))
	config, err := kubeadm.ParseConfig("kubeadm-config", []byte(kubeadmConfig))
	must(w.t, err)
	address := fmt.Sprintf("127.0.1.%d", len(w.nodes)+1)
	for component, facts := range map[v1alpha1.Component]string{
		etcd:              w.etcdTag + " --name=" + name + " --advertise-client-urls=https://" + address + ":2379",
		apiServer:         w.version + " --advertise-address=" + address + " --secure-port=6443",
		controllerManager: w.version,
		scheduler:         w.version,
	} {
		words := strings.Fields(facts)
		bare := &corev1.Pod{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
			ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: string(component), Labels: map[string]string{"component": string(component), "tier": "control-plane"}},
			Spec: corev1.PodSpec{HostNetwork: true, Containers: []corev1.Container{{
				Name: string(component), Image: "localhost/" + string(component) + ":" + words[0], Command: append([]string{string(component)}, words[1:]...),
			}}},
		}
		pod, _, err := effective.Target{Component: component, Settings: *config.Settings.For(component), Facts: kubeadm.Facts{Cluster: &config.Facts}}.Render(bare)
		must(w.t, err)
		data, err := yaml.Marshal(pod)
		must(w.t, err)
		must(w.t, os.WriteFile(k.path(component), data, 0o600))
	}
	k.register(map[string]string{observe.RoleLabel: ""}, kubeletConfig)
	return k
}

func (k *kubelet) register(labels map[string]string, config string) {
	w := k.w
	must(w.t, os.MkdirAll(filepath.Dir(k.configFile()), 0o700))
	must(w.t, os.WriteFile(k.configFile(), []byte(config), 0o600))
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: k.name, Labels: labels}}
	node.Status.NodeInfo.KubeletVersion = w.version
	must(w.t, admin.Create(w.ctx, node))
	k.setReady(corev1.ConditionTrue)
	w.nodes = append(w.nodes, k)
	k.sync()
}

func (k *kubelet) setReady(status corev1.ConditionStatus) {
	node := &corev1.Node{}
	must(k.w.t, admin.Get(k.w.ctx, client.ObjectKey{Name: k.name}, node))
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}}
	must(k.w.t, admin.Status().Update(k.w.ctx, node))
	k.frozen = status != corev1.ConditionTrue
}

func (k *kubelet) path(component v1alpha1.Component) string {
	return filepath.Join(k.root, "etc/kubernetes/manifests", string(component)+".yaml")
}

func (k *kubelet) manifest(component v1alpha1.Component) string {
	data, err := os.ReadFile(k.path(component))
	must(k.w.t, err)
	return string(data)
}

func (k *kubelet) handEdit(component v1alpha1.Component, from, to string) {
	k.w.t.Helper()
	if !strings.Contains(k.manifest(component), from) {
		k.w.t.Fatalf("%s on %s lacks %q", component, k.name, from)
	}
	must(k.w.t, os.WriteFile(k.path(component), []byte(strings.Replace(k.manifest(component), from, to, 1)), 0o600))
}

func (k *kubelet) addFlag(component v1alpha1.Component, flag string) {
	program := "    - " + string(component) + "\n"
	k.handEdit(component, program, program+"    - "+flag+"\n")
}

func (k *kubelet) addEnv(component v1alpha1.Component, name, value string) {
	k.handEdit(component, "    image:", fmt.Sprintf("    env: [{name: %s, value: %q}]\n    image:", name, value))
}

func (k *kubelet) has(component v1alpha1.Component, flag string) bool {
	return strings.Contains(k.manifest(component), "- "+flag+"\n")
}

func (k *kubelet) host() *manifestwriter.Host { return manifestwriter.NewHost(k.root, io.Discard) }

// sync runs the node's Jobs and updates its mirror pods. It reports whether it did anything.
func (k *kubelet) sync() (acted bool) {
	if k.frozen {
		return false
	}
	// These are two separate lists, so that a write in one namespace leaves the cached list of the other valid.
	var system, jobs corev1.PodList
	must(k.w.t, admin.List(k.w.ctx, &system, client.InNamespace("kube-system"), client.MatchingFields{"spec.nodeName": k.name}))
	must(k.w.t, admin.List(k.w.ctx, &jobs, client.InNamespace(namespace)))
	mirrors := map[string]*corev1.Pod{}
	for i, pod := range system.Items {
		mirrors[pod.Labels["component"]] = &system.Items[i]
	}
	for i := range jobs.Items {
		switch pod := &jobs.Items[i]; {
		case pod.Spec.NodeName != k.name:
		case pod.DeletionTimestamp != nil:
			k.w.remove(pod)
		case pod.Status.Phase == corev1.PodPending:
			acted = k.runJob(pod) || acted
		}
	}
	for component, static := range k.staticPods() {
		acted = k.mirror(component, static, mirrors[string(component)]) || acted
	}
	return acted
}

// staticPod is a manifest that the kubelet has read.
type staticPod struct {
	pod  *corev1.Pod
	hash string
}

// staticPods parses the manifests, unless their directory holds the same bytes as the last time.
func (k *kubelet) staticPods() map[v1alpha1.Component]staticPod {
	dir := filepath.Dir(k.path(etcd))
	entries, err := os.ReadDir(dir)
	must(k.w.t, err)
	files := map[string]string{}
	for _, entry := range entries {
		data, _ := os.ReadFile(filepath.Join(dir, entry.Name())) // Read deals with what is not a readable file.
		files[entry.Name()] = string(data)
	}
	if maps.Equal(files, k.parsedFiles) {
		return k.parsed
	}
	found, err := k.host().Read()
	must(k.w.t, err)
	k.parsedFiles = files
	k.parsed = map[v1alpha1.Component]staticPod{}
	for component, pod := range found.Pods() {
		k.parsed[component] = staticPod{pod, hashOf(pod)}
	}
	return k.parsed
}

func hashOf(pod *corev1.Pod) string {
	return staticpod.Digest(pod) + pod.Annotations[staticpod.NonceAnnotation]
}

func (k *kubelet) mirror(component v1alpha1.Component, static staticPod, mirror *corev1.Pod) (acted bool) {
	pod, hash := static.pod, static.hash
	if mirror == nil || mirror.Annotations[corev1.MirrorPodAnnotationKey] != hash && !k.lagging[component] {
		if mirror != nil {
			k.w.remove(mirror)
		}
		mirror = pod.DeepCopy()
		mirror.Name, mirror.Spec.NodeName = pod.Name+"-"+k.name, k.name
		staticpod.SetAnnotation(mirror, corev1.MirrorPodAnnotationKey, hash)
		if k.admit != nil {
			k.admit(mirror)
		}
		must(k.w.t, admin.Create(k.w.ctx, mirror))
	}
	ready, state := corev1.ConditionTrue, corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	if k.crashing[component] {
		ready, state = corev1.ConditionFalse, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	}
	if k.starting[component] && mirror.Annotations[staticpod.NonceAnnotation] != "" {
		ready = corev1.ConditionFalse
	}
	if len(mirror.Status.Conditions) > 0 && mirror.Status.Conditions[0].Status == ready {
		return false
	}
	mirror.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}
	mirror.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: string(component), State: state}}
	must(k.w.t, admin.Status().Update(k.w.ctx, mirror))
	return true
}

func (k *kubelet) runJob(pod *corev1.Pod) bool {
	if image := pod.Spec.Containers[0].Image; image == k.unpulled || k.startsNoProbe && strings.HasPrefix(pod.Name, "probe-") {
		known := len(pod.Status.ContainerStatuses) > 0
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "node", Image: image, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}}}
		must(k.w.t, admin.Status().Update(k.w.ctx, pod))
		return !known
	}
	var answer []byte
	args := pod.Spec.Containers[0].Args
	if at := slices.Index(args, "--page"); at >= 0 {
		page, err := strconv.Atoi(args[at+1])
		must(k.w.t, err)
		answer = k.inspect(page, args)
	} else if slices.Contains(args, "--purge") {
		must(k.w.t, k.host().Purge(k.w.ctx))
		answer = []byte{}
	} else if request := k.planOf(pod); request != nil && request.Rehearsal != nil {
		answer = k.rehearse(*request)
	} else if request != nil && request.Probe != nil {
		answer = k.probe(request)
	} else if request != nil && request.Confirm != nil {
		answer = k.confirm(request)
	} else if request != nil && request.Rescue != nil {
		answer = k.playRescueJob(request)
	} else if request != nil && concernsEtcd(request) {
		answer = k.playEtcdJob(request)
	} else if request != nil && k.looksElsewhere(request) {
		answer = k.encode(plan.Result{
			Version: plan.Version, ID: request.ID, Outcome: v1alpha1.OutcomeRefused, Message: "the kubelet runs as " + k.program, KubeletPath: k.program,
		})
	} else if request != nil && request.DryRun && played(request) {
		answer = k.encode(plan.Result{Version: plan.Version, ID: request.ID, Outcome: plan.Passed})
	} else if request != nil && request.DryRun {
		answer = k.encode(k.host().DryRun(k.w.ctx, *request))
	} else if request != nil && !k.stalled {
		answer = k.write(request)
	}
	if answer == nil {
		return false
	}
	pod.Status.Phase = corev1.PodSucceeded
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "node", State: corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{Message: string(answer[:min(len(answer), plan.MessageLimit)]), FinishedAt: metav1.NewTime(k.w.clock.Now())},
	}}}
	k.w.shown = append(k.w.shown, pod.String())
	must(k.w.t, client.IgnoreNotFound(admin.Status().Update(k.w.ctx, pod)))
	return true
}

func (k *kubelet) inspection(paths []string) *plan.Inspection {
	found, err := k.host().Read()
	must(k.w.t, err)
	for component, pod := range found.Pods() {
		manifest := found.Manifests[component]
		manifest.Pod, manifest.Down = staticpod.Redact(pod), k.crashing[component] || k.down[component]
		found.Manifests[component] = manifest
	}
	if k.w.endpoint != nil {
		found.ServingCertificate = digest.Of(k.name)
	}
	found.Etcd, found.Files = k.etcd, k.host().InspectFiles(paths)
	found.Backups = listed(k.disk.backups)
	found.Store = k.disk.report
	found.Restores = k.disk.restores
	found.Rescue = k.rescue
	found.EtcdQuota = k.disk.quota
	return found
}

func (k *kubelet) inspect(page int, args []string) []byte {
	k.w.inspections++
	var paths []string
	for _, arg := range args {
		if path, found := strings.CutPrefix(arg, "--file="); found {
			paths = append(paths, path)
		}
	}
	pages, err := k.inspection(paths).Pages()
	must(k.w.t, err)
	answer, err := json.Marshal(pages[page])
	must(k.w.t, err)
	return answer
}

func (k *kubelet) planOf(pod *corev1.Pod) *plan.Request {
	secret := &corev1.Secret{}
	at := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Secret != nil })
	if admin.Get(k.w.ctx, client.ObjectKey{Namespace: namespace, Name: pod.Spec.Volumes[at].Secret.SecretName}, secret) != nil {
		return nil
	}
	request, err := plan.Decode[plan.Request](secret.Data["plan.json"])
	must(k.w.t, err)
	return request
}

// rehearse sets the rehearsal up for real, and runs no component.
func (k *kubelet) rehearse(request plan.Request) []byte {
	script, err := k.host().SetUpRehearsal(request, filepath.Join(k.root, "scratch"))
	must(k.w.t, err)
	script.FlagsOnly = cmp.Or(script.FlagsOnly, k.flagsOnly)
	result := plan.Result{Version: plan.Version, ID: request.ID, Outcome: plan.Passed, Message: cmp.Or(script.FlagsOnly, "all is well")}
	result.RehearsedInFull = script.FlagsOnly == ""
	if script.Result != nil {
		result = *script.Result
	} else if k.verdict != nil && k.verdict(request) != "" {
		result.Outcome, result.Message = v1alpha1.OutcomeRefused, k.verdict(request)
	}
	if result.Message == hangs {
		return nil
	}
	k.w.rehearsals = append(k.w.rehearsals, k.name+"/"+string(request.Target.Component))
	return k.encode(result)
}

// looksElsewhere reports whether a request to replace the kubelet's binary has the wrong path for that binary.
func (k *kubelet) looksElsewhere(request *plan.Request) bool {
	if k.program == "" || request.Kubelet == nil || request.Kubelet.Program == "" {
		return false
	}
	k.programsTried = append(k.programsTried, request.Kubelet.Program)
	return request.Kubelet.Program != k.program
}

// played reports whether a command has to be simulated, because it needs a running etcd or kubelet.
func played(request *plan.Request) bool {
	return request.Command != nil && (request.Command.SnapshotEtcd != nil || request.Command.UpgradeKubelet != nil)
}

func (k *kubelet) write(request *plan.Request) []byte {
	component := request.Target.Component
	k.w.writes = append(k.w.writes, k.name+"/"+string(component))
	if k.answer != nil {
		if answer := k.answer(*request); answer != nil {
			return answer
		}
	}
	if request.Command != nil && request.Command.RewriteSecrets != nil {
		file := filepath.Join(k.root, "admin.conf")
		must(k.w.t, os.WriteFile(file, kubeconfig, 0o600))
		defer reads.forget(collection{resource: "secrets"}) // It has a client of its own.
		return k.encode(RewriteSecrets(k.w.ctx, file, *request))
	}
	if played(request) {
		if swap := request.Command.UpgradeKubelet; swap != nil {
			k.report(string(swap.Version))
		}
		return k.encode(plan.Result{Version: plan.Version, ID: request.ID, Outcome: v1alpha1.OutcomeApplied})
	}
	request.Wait = plan.Wait{}
	before, _ := os.ReadFile(k.path(component)) // A request for the kubelet has no manifest.
	host := k.host()
	if request.Trial != nil {
		host = k.hostOnTheTestsClock()
		defer k.holdRecoveryPodLock()()
	}
	result, err := host.Apply(k.w.ctx, *request)
	must(k.w.t, err)
	if result.Outcome == v1alpha1.OutcomeApplied && before != nil && k.manifest(component) != string(before) {
		k.touch(component, request.ID)
		k.crashing[component] = false
		if request.Afterwards != nil {
			found, err := k.host().Read()
			must(k.w.t, err)
			result.Instance = hashOf(found.Manifests[component].Pod)
			result.Seen, err = request.Afterwards.Answer(*k.inspection(request.Afterwards.Files), component)
			must(k.w.t, err)
		}
		if revisions, err := k.host().Revisions(component); k.w.probation { // A real writer reports this after waiting.
			must(k.w.t, err)
			result.Previous = revisions[len(revisions)-2].Number
		}
	}
	return k.encode(result)
}

// touch puts a nonce into the manifest. A real writer does that when it waits for the component, but the writers here do not wait.
func (k *kubelet) touch(component v1alpha1.Component, nonce string) {
	manifest, err := staticpod.Parse(k.path(component), []byte(k.manifest(component)))
	must(k.w.t, err)
	pod := manifest.Pod()
	staticpod.SetAnnotation(pod, staticpod.NonceAnnotation, nonce)
	data, err := manifest.Edit(pod)
	must(k.w.t, err)
	must(k.w.t, os.WriteFile(k.path(component), data, 0o600))
}

func (k *kubelet) encode(result plan.Result) []byte {
	answer, err := result.Encode()
	must(k.w.t, err)
	return answer
}
