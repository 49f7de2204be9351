//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
)

const (
	namespace = "kubeadm-operator-system"
	// The kinds are named one by one. kubectl would look the category kubeadm up in its cache, which was filled before the install.
	ourKinds = "clusterconfigurations,nodeconfigurations"

	etcd              = v1alpha1.ComponentEtcd
	apiServer         = v1alpha1.ComponentAPIServer
	controllerManager = v1alpha1.ComponentControllerManager
	scheduler         = v1alpha1.ComponentScheduler

	// waitLimit is the limit for every wait. It is generous, because these waits do not test speed.
	waitLimit = 15 * time.Minute
)

// cluster is a kind cluster that the steps of one test share.
type cluster struct {
	*lab.Cluster
	client client.Client
	// options are the options that the test asked for, without defaults.
	options lab.Options
	// adopted and adoptedNodes are the specs right after the install.
	adopted      v1alpha1.ClusterConfigurationSpec
	adoptedNodes map[string]v1alpha1.NodeConfigurationSpec
	// changes counts the changes that a benchmark has made.
	changes int
}

// newCluster creates a cluster for one test.
func newCluster(t testing.TB, options lab.Options) *cluster {
	t.Helper()
	log.SetLogger(logr.Discard())
	c := &cluster{options: options}
	options.Name = clusterName
	options.Version = cmp.Or(options.Version, os.Getenv("KUBERNETES_VERSION"), lab.DefaultVersion)
	options.Log = t.Output()
	spare = nil
	removeClusterAfter(t)
	up, err := lab.Up(t.Context(), options)
	must(t, err)
	config, err := up.RESTConfig()
	must(t, err)
	c.Cluster = up
	c.client = newClient(t, config)
	return c
}

func newClient(t testing.TB, config *rest.Config) client.Client {
	t.Helper()
	config.Timeout = 10 * time.Second
	config.QPS = -1
	must(t, v1alpha1.AddToScheme(scheme.Scheme))
	c, err := client.New(config, client.Options{})
	must(t, err)
	return c
}

// step runs one part of a test. Later steps depend on it, so a failure logs the cluster's state and ends the test.
func (c *cluster) step(t *testing.T, name string, run func(t *testing.T)) {
	t.Helper()
	if t.Run(name, run) {
		return
	}
	for _, args := range [][]string{
		{"get", ourKinds},
		{"get", "pods", "--all-namespaces", "--output=wide"},
		{"logs", "--namespace", namespace, managerSelector, "--prefix", "--ignore-errors", "--tail=60"},
	} {
		out, err := c.Kubectl(t.Context(), append(args, "--request-timeout=10s")...)
		t.Log(out, err)
	}
	t.FailNow()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits until check returns nil.
func eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	eventuallyWithin(t, waitLimit, what, check)
}

func eventuallyWithin(t testing.TB, limit time.Duration, what string, check func() error) {
	t.Helper()
	var last error
	if wait.PollUntilContextTimeout(t.Context(), 500*time.Millisecond, limit, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}) != nil {
		t.Fatalf("waiting until %s: %v", what, last)
	}
}

// consistently fails if check returns an error at any time within d.
func consistently(t *testing.T, d time.Duration, check func() error) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 2*time.Second, d, true, func(context.Context) (bool, error) { return false, check() })
	if !wait.Interrupted(err) {
		t.Fatal(err)
	}
}

func (c *cluster) kubectl(t testing.TB, args ...string) string {
	t.Helper()
	out, err := c.Kubectl(t.Context(), args...)
	must(t, err)
	return out
}

// applyText applies manifests with the lab's own kubeconfig.
func (c *cluster) applyText(t *testing.T, text string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "objects.yaml")
	must(t, os.WriteFile(file, []byte(text), 0o600))
	// The path contains the test's name, and kubectl splits a path at each comma unless it is quoted.
	c.kubectl(t, "apply", "--filename", strconv.Quote(file))
}

func (c *cluster) config(t testing.TB) *v1alpha1.ClusterConfiguration {
	t.Helper()
	config := &v1alpha1.ClusterConfiguration{}
	eventually(t, "the ClusterConfiguration can be read", func() error {
		return c.client.Get(t.Context(), client.ObjectKey{Name: v1alpha1.ClusterName}, config)
	})
	return config
}

func (c *cluster) nodeConfig(t testing.TB, node string) *v1alpha1.NodeConfiguration {
	t.Helper()
	config := &v1alpha1.NodeConfiguration{}
	eventually(t, "NodeConfiguration "+node+" can be read", func() error {
		return c.client.Get(t.Context(), client.ObjectKey{Name: node}, config)
	})
	return config
}

func (c *cluster) edit(t testing.TB, change func(*v1alpha1.ClusterConfigurationSpec)) {
	t.Helper()
	config := c.config(t)
	patch := client.MergeFrom(config.DeepCopy())
	change(&config.Spec)
	eventually(t, "the edit is stored", func() error { return failIfInvalid(t, c.client.Patch(t.Context(), config, patch)) })
}

// failIfInvalid ends the test if the API server has rejected an edit as invalid. It returns any other error, so that the caller can try
// again while the API server is unavailable.
func failIfInvalid(t testing.TB, err error) error {
	t.Helper()
	if apierrors.IsInvalid(err) {
		t.Fatal(err)
	}
	return err
}

func (c *cluster) editNode(t testing.TB, node string, change func(*v1alpha1.NodeConfigurationSpec)) {
	t.Helper()
	config := c.nodeConfig(t, node)
	patch := client.MergeFrom(config.DeepCopy())
	change(&config.Spec)
	eventually(t, "the edit is stored", func() error { return failIfInvalid(t, c.client.Patch(t.Context(), config, patch)) })
}

// hasCondition returns nil if the condition has the given status for the given generation.
func hasCondition(conditions []metav1.Condition, generation int64, kind string, status metav1.ConditionStatus) error {
	found := meta.FindStatusCondition(conditions, kind)
	if found == nil || found.ObservedGeneration != generation || found.Status != status {
		return fmt.Errorf("want %s=%s for generation %d, have %+v", kind, status, generation, found)
	}
	return nil
}

// stuckReasons are the reasons with which a cluster never becomes Ready until somebody acts.
var stuckReasons = []string{
	string(v1alpha1.OutcomeRolledBack), string(v1alpha1.OutcomeRefused), string(v1alpha1.OutcomeFailed),
	v1alpha1.ReasonGuarded, v1alpha1.ReasonInvalidSpec,
}

// ready returns the cluster's Ready condition, or an error while that is for an earlier generation.
func (c *cluster) ready(t testing.TB) (*metav1.Condition, error) {
	config := c.config(t)
	ready := meta.FindStatusCondition(config.Status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || ready.ObservedGeneration != config.Generation {
		return nil, errors.New("the operator has not seen the latest spec yet")
	}
	return ready, nil
}

// waitReady waits until every object is Ready for its generation.
func (c *cluster) waitReady(t testing.TB) {
	t.Helper()
	eventually(t, "everything is Ready", func() error {
		var errs []error
		for _, node := range c.ControlPlanes {
			config := c.nodeConfig(t, node)
			errs = append(errs, hasCondition(config.Status.Conditions, config.Generation, v1alpha1.ConditionReady, metav1.ConditionTrue))
		}
		ready, err := c.ready(t)
		if err == nil && slices.Contains(stuckReasons, ready.Reason) {
			t.Fatal(ready.Message)
		}
		if err == nil && ready.Status != metav1.ConditionTrue {
			err = errors.New(ready.Message)
		}
		return errors.Join(append(errs, err)...)
	})
}

// waitFor waits until the cluster's Ready condition has the reason, and requires its message to contain all the words.
func (c *cluster) waitFor(t testing.TB, reason string, words ...string) {
	t.Helper()
	var ready *metav1.Condition
	eventually(t, "the cluster is "+reason, func() (err error) {
		switch ready, err = c.ready(t); {
		case err != nil || ready.Reason == reason:
			return err
		case slices.Contains(stuckReasons, ready.Reason):
			t.Fatalf("want %s, have %s: %s", reason, ready.Reason, ready.Message)
		}
		return errors.New(ready.Reason + " " + ready.Message)
	})
	t.Log(ready.Message)
	requireWords(t, ready.Message, words...)
}

func requireWords(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in: %.2000s", word, text)
		}
	}
}

// add merges settings into a component's settings in the cluster's spec. The returned function undoes that edit, and waits until the
// cluster is Ready.
func (c *cluster) add(t testing.TB, component v1alpha1.Component, more v1alpha1.Settings) (revert func()) {
	t.Helper()
	var before v1alpha1.Settings
	c.edit(t, func(spec *v1alpha1.ClusterConfigurationSpec) {
		before = *spec.For(component)
		*spec.For(component) = effective.Merge(before, more)
	})
	return func() {
		t.Helper()
		c.edit(t, func(spec *v1alpha1.ClusterConfigurationSpec) { *spec.For(component) = before })
		c.waitReady(t)
	}
}

func (c *cluster) addFlags(t testing.TB, component v1alpha1.Component, flags ...string) (revert func()) {
	t.Helper()
	return c.add(t, component, v1alpha1.Settings{ExtraArgs: args(flags...)})
}

// installed returns a cluster on which the operator is Ready. If whyLong is not empty, the test is skipped in short mode, with that
// reason.
func installed(t testing.TB, options lab.Options, whyLong string) *cluster {
	t.Helper()
	if whyLong != "" {
		skipIfShort(t, whyLong)
	}
	if c := takeSpare(t, options); c != nil {
		return c
	}
	c := newCluster(t, options)
	c.installOperator(t)
	return c
}

func skipIfShort(t testing.TB, why string) {
	t.Helper()
	if testing.Short() {
		t.Skip(why + "; make e2e-full runs it")
	}
}

func (c *cluster) installOperator(t testing.TB) {
	t.Helper()
	must(t, c.Install(t.Context()))
	c.waitReady(t)
	c.adopted = c.config(t).Spec
	c.adoptedNodes = map[string]v1alpha1.NodeConfigurationSpec{}
	for _, node := range c.ControlPlanes {
		c.adoptedNodes[node] = c.nodeConfig(t, node).Spec
	}
}

func args(flags ...string) []v1alpha1.Arg {
	var list []v1alpha1.Arg
	for _, flag := range flags {
		name, value, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
		list = append(list, v1alpha1.Arg{Name: name, Value: value})
	}
	return list
}
