package reconciler

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
)

// clusterCommands need a cluster, and operatorCommands also need the operator to be installed.
var (
	operatorCommands = []string{
		"status", "diff -f ../deploy/examples/etcd.yaml", "adopt cp-1", "rollout status", "rollout pause", "rollout resume cp-1", "rollout approve",
		"rollout retry", "rollout history", "rollout undo", "files export", "report --to -", "version", "uninstall",
		"restart --all", "secrets rewrite", "certs list",
	}
	clusterCommands = append([]string{"install", "import", "images list"}, operatorCommands...)
)

func TestEachCommandSaysWhyItCannotReachTheOperator(t *testing.T) {
	w := pluginWorld(t, 1)
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, closed.Close())
	for _, line := range clusterCommands {
		w.plugin(line+" --kubeconfig="+os.DevNull).want(2, "no kubeconfig", "KUBECONFIG")
		w.plugin(line+" --as=nobody").want(2, "you do not have permission", `"nobody"`)
		w.plugin(line+" --server=https://"+closed.Addr().String()).want(2, closed.Addr().String()+" is not responding", "crictl ps")
	}
}

func TestFollowingContinuesAfterAnOutage(t *testing.T) {
	w := pluginWorld(t, 1)
	w.edit(func(spec *clusterSpec) {
		spec.Rollout.Paused = true
		spec.Scheduler.ExtraArgs = args("--v=2")
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	outage, begin := context.WithCancel(t.Context())
	defer begin()
	var over atomic.Bool
	go func() {
		for in, err := listener.Accept(); err == nil; in, err = listener.Accept() {
			if !over.Load() {
				context.AfterFunc(outage, func() { _ = in.Close() })
			}
			if out, err := net.Dial("tcp", strings.Trim(strings.TrimPrefix(operatorConfig.Host, "https:"), "/")); err == nil {
				go func() { _, _ = io.Copy(in, out) }()
				go func() { _, _ = io.Copy(out, in); _ = out.Close() }()
			}
		}
	}()
	follower := w.plugin("rollout status --server=https://"+listener.Addr().String()).until("Paused", func() {})
	begin()
	follower.until("the API server is not responding", func() {})
	w.edit(func(spec *clusterSpec) { spec.Rollout.Paused = false })
	over.Store(true)
	follower.want(0, "Ready")
}

func TestAnUninstallDoesNotTakeAFailedListForNoWriters(t *testing.T) {
	w := adoptedWorld(t, 1)
	for _, list := range []client.ObjectList{&corev1.NodeList{}, &batchv1.JobList{}} {
		outage := errors.New("not responding")
		removal := Removal{Manager: managerPod(), Client: interceptor.NewClient(admin, interceptor.Funcs{
			List: func(ctx context.Context, c client.WithWatch, asked client.ObjectList, options ...client.ListOption) error {
				if reflect.TypeOf(asked) == reflect.TypeOf(list) {
					return outage
				}
				return c.List(ctx, asked, options...)
			},
		})}
		if running, err := removal.Writers(w.ctx); !errors.Is(err, outage) {
			t.Errorf("when %T cannot be listed, Writers returns %v, %v", list, running, err)
		}
	}
}

func TestFromInstallToPurge(t *testing.T) {
	useEmptyServer(t)
	w := newWorld(t, 2)
	w.nodes[1].addFlag(scheduler, "--v=4")
	w.nodes[1].sync()
	before := w.digests()
	step := func() {
		if w.runManager() {
			w.turn()
		}
		for _, k := range w.nodes {
			k.sync()
		}
	}
	for _, line := range operatorCommands {
		w.plugin(line).want(2, "the operator is not installed")
	}
	fromMirrors := w.plugin("import").want(0, "comes from the mirror pods")

	must(t, admin.Update(w.ctx, kubeadmConfigMap(strings.Replace(kubeadmConfig, "v1.34.3", "v1.29.4", 1))))
	w.plugin("install").want(2, "nothing was installed", "1.29")
	must(t, admin.Update(w.ctx, kubeadmConfigMap(kubeadmConfig)))
	const install = "install --image=registry.example:5000/operator:old --image-pull-secret=registry"
	w.plugin(install).want(2, "create secret docker-registry registry")
	must(t, admin.Create(w.ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "registry"},
		Type:       corev1.SecretTypeDockerConfigJson, StringData: map[string]string{corev1.DockerConfigJsonKey: "{}"},
	}))
	must(t, admin.Create(w.ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "default"}}))
	w.plugin(install).until("Waiting for the manager", func() {}).until("", step).
		want(0, "the cluster has apiServer: --event-ttl", "Node cp-2 has scheduler: --v", "Ready")
	requireEqual(t, "the import", fromMirrors, w.plugin("import").want(0))

	w.plugin("install").until("", step).want(0)
	manager := &appsv1.Deployment{}
	must(t, admin.Get(w.ctx, client.ObjectKey{Namespace: namespace, Name: name}, manager))
	requireEqual(t, "pull secrets", []corev1.LocalObjectReference{{Name: "registry"}}, manager.Spec.Template.Spec.ImagePullSecrets)
	w.plugin("version").want(0, "Plugin: v9.9.9", "Operator: registry.example:5000/operator:v9.9.9")
	requireEqual(t, "the manifests", before, w.digests())

	w.enableRescue()
	w.nodes[1].stalled = true
	w.setSource("policy")
	w.deliver("audit-policy-file", policyFile)
	removal := w.plugin("uninstall").until("Waiting for the Job that is changing kube-apiserver on cp-2", step)
	w.nodes[1].stalled = false
	removal.until("", step).want(0, policyFile, effective.StateDir)
	requireEqual(t, "the rescue pod after the uninstall", nil, w.nodes[1].rescue)
	w.plugin("status").want(2, "not installed")

	w.nodes[0].addFlag(scheduler, "--v=3")
	w.nodes[0].sync()
	before = w.digests()
	w.plugin("install").until("Waiting for the manager", func() {}).until("", step).want(1, "stays paused")
	w.settle()
	w.remove(w.config())
	w.plugin("uninstall --purge").until("Removing", func() { w.runManager() }).until("", step).want(0,
		"because it contains your Secret source")
	requireEqual(t, "the manifests", before, w.digests())
	for _, k := range w.nodes {
		if _, err := os.Stat(filepath.Join(k.root, effective.StateDir)); err == nil || k.file(policyFile) != "policy" {
			t.Errorf("%s still has its state directory (%v), or has lost its delivered file", k.name, err)
		}
	}
	requireEqual(t, "what is left in the namespace", "secret/registry\nsecret/source\n",
		w.start("", "get", "secrets,configmaps,jobs", "--namespace", namespace, "--output=name").want(0))
	w.start("", "wait", "--for=delete", "customresourcedefinition/clusterconfigurations.kubeadm-operator.dev").want(0)
}
