//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/probe"
)

// This file has the clients and the servers that show whether a change of an authority has harmed anybody.

const witnessObjects = `
apiVersion: v1
kind: ServiceAccount
metadata: {name: witness}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: witness}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: witness, namespace: default}]
---
apiVersion: v1
kind: Service
metadata: {name: aggregated}
spec: {selector: {app: aggregated}, ports: [{port: 443, targetPort: 8443}]}
`

const aggregatedAPI = `
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.lab.example.org}
spec:
  {group: lab.example.org, version: v1, groupPriorityMinimum: 100, versionPriority: 1, insecureSkipTLSVerify: true,
   service: {namespace: default, name: aggregated}}
`

// witnessPod takes the name of a program in the worker's /opt, an image, and the program's arguments.
const witnessPod = `
apiVersion: v1
kind: Pod
metadata: {name: %[1]s, labels: {app: %[1]s}}
spec:
  serviceAccountName: witness
  restartPolicy: Never
  volumes: [{name: opt, hostPath: {path: /opt}}]
  containers: [{name: main, image: %[2]q, command: [/opt/%[1]s], args: [%[3]s], volumeMounts: [{name: opt, mountPath: /opt}]}]
`

func (c *cluster) startWitness(t *testing.T, program, arguments string) {
	t.Helper()
	image := c.kubectl(t, "get", "deployments", "--namespace="+namespace, "--output=jsonpath={.items[0].spec.template.spec.containers[0].image}")
	c.applyText(t, fmt.Sprintf(witnessPod, program, image, arguments))
	c.kubectl(t, "wait", "pod/"+program, "--for=condition=Ready", "--timeout=5m")
}

// withWitnesses returns a cluster with one worker, CoreDNS and an aggregated API.
func withWitnesses(t *testing.T, options lab.Options) *cluster {
	options.Workers = 1
	c := installed(t, options, "it restarts every component several times")
	c.runCoreDNS(t, cmp.Or(options.Version, os.Getenv("KUBERNETES_VERSION"), lab.DefaultVersion))
	c.putProgram(t, c.Workers[0], "./lab/aggregated", "/opt/aggregated")
	c.putProgram(t, c.Workers[0], "./lab/prober", "/opt/prober")
	c.applyText(t, witnessObjects)
	c.startWitness(t, "aggregated", "")
	c.applyText(t, aggregatedAPI)
	c.requireAggregatedAPI(t)
	return c
}

func (c *cluster) requireAggregatedAPI(t *testing.T) {
	t.Helper()
	eventually(t, "the aggregated API answers", func() error {
		_, err := c.Kubectl(t.Context(), "get", "--raw=/apis/lab.example.org/v1")
		return err
	})
}

// watchFromPod starts a pod that calls the API, and that never reads its CA again. The returned function stops the pod, and requires
// that every read has succeeded. With one control-plane node, the API is down during each restart, so it only logs the report.
func (c *cluster) watchFromPod(t *testing.T) (require func()) {
	c.startWitness(t, "prober", "-tries=5")
	return func() {
		t.Helper()
		running, err := c.process(t, c.Workers[0], "/opt/prober")
		must(t, err)
		c.run(t, c.Workers[0], "kill", running.PID)
		c.kubectl(t, "wait", "pod/prober", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=2m")
		lines := strings.Split(strings.TrimSpace(c.kubectl(t, "logs", "pod/prober")), "\n")
		var report probe.Report
		must(t, json.Unmarshal([]byte(lines[len(lines)-1]), &report))
		c.kubectl(t, "delete", "pod/prober")
		t.Log("the pod:", report)
		if report.Failed == report.Reads || report.Failed > 0 && len(c.ControlPlanes) > 1 {
			t.Error("a pod could not read from the API")
		}
	}
}

// copyCredential keeps a credential of the authority as it is now, and requires every server to accept it. The returned function
// reports the servers that answer it differently from what is wanted.
func (c *cluster) copyCredential(t *testing.T, authority v1alpha1.Authority) (isAccepted func(want bool) error) {
	t.Helper()
	name := map[v1alpha1.Authority]string{
		v1alpha1.AuthorityCluster: "apiserver-kubelet-client", v1alpha1.AuthorityFrontProxy: "front-proxy-client", v1alpha1.AuthorityEtcd: "etcd/peer",
	}[authority]
	credential := []string{"--cert", "/opt/old.pem", "--header", "X-Remote-User: witness", "--header", "X-Remote-Group: kubeadm:cluster-admins"}
	if name == "" {
		credential = []string{"--oauth2-bearer", strings.TrimSpace(c.kubectl(t, "create", "token", "witness", "--duration=3h"))}
	} else {
		// Each node uses its own certificate, because etcd accepts a peer's certificate only from an address that it names.
		for _, node := range c.ControlPlanes {
			c.put(t, node, "/opt/old.pem", []byte(c.run(t, node, "cat", pkiDir+name+".crt", pkiDir+name+".key")))
		}
	}
	servers := c.serversOf(t, authority)
	isAccepted = func(want bool) error {
		var wrong []string
		for _, s := range servers {
			// The servers ask the API servers about their clients, so an answer counts only from a server that is up.
			// etcd's peer port offers HTTP/2, and then closes the connection unless the request is for gRPC.
			status, _ := c.Exec(t.Context(), s.from, nil, slices.Concat([]string{"sh", "-c", `curl --http1.1 "$@" || echo " $?"`, "curl"},
				[]string{"--silent", "--insecure", "--max-time", "10", "--output", "/dev/null", "--write-out", "%{http_code}", s.url}, credential)...)
			if status = strings.TrimSpace(status); want && status != "200" || !want && !slices.Contains(refusals, status) {
				wrong = append(wrong, fmt.Sprintf("%s answers %s with %q", s.url, s.from, status))
			}
		}
		if len(wrong) > 0 {
			return errors.New(strings.Join(wrong, "; "))
		}
		return nil
	}
	eventuallyWithin(t, 2*time.Minute, "every server accepts the present credential", func() error { return isAccepted(true) })
	return isAccepted
}

// refusals are the HTTP statuses, and the exit codes of curl, that mean that a server is up and has refused the client.
var refusals = []string{"401", "403", "000 35", "000 55", "000 56"}

// server is an address, and the node from which it can be reached.
type server struct{ from, url string }

func (c *cluster) serversOf(t *testing.T, authority v1alpha1.Authority) (all []server) {
	for _, node := range c.ControlPlanes {
		if authority == v1alpha1.AuthorityEtcd {
			all = append(all, server{node, "https://127.0.0.1:2379/version"}, server{node, "https://" + c.addressOf(t, node) + ":2380/version"})
			continue
		}
		all = append(all, server{node, "https://127.0.0.1:6443/api"}, server{node, "https://127.0.0.1:10257/metrics"})
		// A scheduler that leads exits while its API server restarts. If it starts again before the API server does, it cannot look
		// up the front proxy's CA, and from then on accepts no proxy at all.
		if authority != v1alpha1.AuthorityFrontProxy {
			all = append(all, server{node, "https://127.0.0.1:10259/metrics"})
		}
	}
	if authority == v1alpha1.AuthorityFrontProxy {
		address := c.kubectl(t, "get", "service/aggregated", "--output=jsonpath={.spec.clusterIP}")
		all = append(all, server{c.ControlPlanes[0], "https://" + address + "/apis/lab.example.org/v1"})
	}
	if authority.InvolvesKubelets() {
		for _, node := range slices.Concat(c.ControlPlanes, c.Workers) {
			all = append(all, server{c.ControlPlanes[0], "https://" + node + ":10250/healthz"})
		}
	}
	return all
}

// requireEverythingWorks tries what an administrator would do next.
func (c *cluster) requireEverythingWorks(t *testing.T) {
	t.Helper()
	c.waitReady(t)
	c.requireWorking(t)
	c.requireAggregatedAPI(t)
	requireWords(t, c.kubectl(t, "exec", "pod/aggregated", "--", "/kubeadm-operator", "--help"), "node")
}

// requireNewServiceResolves asks CoreDNS for a Service that it can know only if it still reaches the API.
func (c *cluster) requireNewServiceResolves(t *testing.T) {
	t.Helper()
	c.requireNewServiceWorks(t)
	c.kubectl(t, "create", "service", "clusterip", "fresh", "--tcp=80")
	want := c.kubectl(t, "get", "service/fresh", "--output=jsonpath={.spec.clusterIP}")
	eventually(t, "the new Service's name resolves", func() error {
		out, err := c.Kubectl(t.Context(), "exec", "pod/aggregated", "--", "/opt/aggregated", "fresh.default.svc.cluster.local")
		if err == nil && !strings.Contains(out, want) {
			err = fmt.Errorf("want %s, have %s", want, out)
		}
		return err
	})
	c.kubectl(t, "delete", "service/fresh")
}
