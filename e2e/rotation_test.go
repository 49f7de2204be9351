//go:build e2e

package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/e2e/internal/lab"
)

func TestKeyRotation(t *testing.T) {
	c := installed(t, lab.Options{ControlPlanes: 3, Workers: 1}, "it restarts each API server five times")
	node, reads := c.ControlPlanes[0], c.watchAPI(t, 3)
	c.kubectl(t, "create", "secret", "generic", "old", "--from-literal=text=from-before")
	c.kubectl(t, "patch", "secret", "old", `--patch={"immutable": true}`)
	key := c.createEncryptionKey(t)
	first := string(key.Data["config.yaml"])
	entry := regexp.MustCompile(`- \{name: key1.*`).FindString(first)
	second := fmt.Sprintf(`- {name: key2, secret: %q}`, base64.StdEncoding.EncodeToString([]byte(rand.Text()+"......")))
	store := func(text string) {
		key.Data["config.yaml"] = []byte(text)
		must(t, c.client.Patch(t.Context(), key, client.Merge))
	}
	under := func(t *testing.T, name string) (count, all int) {
		values, err := c.etcdValues(t, node, "/registry/secrets/", etcdGateway...)
		must(t, err)
		return len(slices.DeleteFunc(slices.Clone(values), func(v string) bool { return !strings.HasPrefix(v, "k8s:enc:secretbox:v1:"+name+":") })), len(values)
	}

	// A snapshot is a copy of the database file, including its unused pages.
	plainCopies := func(t *testing.T, node string) string {
		return strings.TrimSpace(c.run(t, node, "sh", "-c", "grep --text --only-matching from-before /var/lib/etcd/member/snap/db | wc --lines"))
	}
	eventually(t, "etcd's database has the Secret in plain text", func() error {
		if plainCopies(t, node) == "0" {
			return errors.New("it has no copy")
		}
		return nil
	})

	c.step(t, "a first key is used", func(t *testing.T) {
		c.addFlags(t, apiServer, "--shutdown-send-retry-after=true")
		c.addExamples(t, example(t, "encryption.yaml"))
		c.waitReady(t)
		c.kubectl(t, "create", "secret", "generic", "middle", "--from-literal=text=under-key1")
	})
	c.step(t, "a second key is added, and the rewrite waits until it is used", func(t *testing.T) {
		must(t, c.client.Get(t.Context(), client.ObjectKeyFromObject(key), key))
		store(strings.Replace(first, entry, second+"\n      "+entry, 1))
		c.operate(t, "rewrite", "rewriteSecrets: {}")
		c.awaitPhase(t, "rewrite", v1alpha1.PhasePending, "goes first")
		if count, _ := under(t, "key1"); count == 0 {
			t.Fatal("nothing is under the first key")
		}
		c.awaitPhase(t, "rewrite", v1alpha1.PhaseSucceeded)
		if count, all := under(t, "key2"); count != all {
			t.Fatalf("%d of %d Secrets are under the second key", count, all)
		}
		for _, node := range c.ControlPlanes {
			if count := plainCopies(t, node); count != "0" {
				t.Errorf("etcd's database on %s still has %s plain copies of a Secret", node, count)
			}
		}
	})
	c.step(t, "the old key is dropped, and every Secret is readable", func(t *testing.T) {
		must(t, c.client.Get(t.Context(), client.ObjectKeyFromObject(key), key))
		store(strings.NewReplacer(entry, second, "- identity: {}", "").Replace(first))
		c.waitFor(t, v1alpha1.ReasonGuarded, "key1")
		change := c.nodeConfig(t, node).Status.Component(apiServer).Change
		c.edit(t, func(spec *v1alpha1.ClusterConfigurationSpec) {
			spec.Rollout.AllowUnsafe = []v1alpha1.Waiver{{Guard: v1alpha1.GuardEncryption, Change: change}}
		})
		c.waitReady(t)
		for _, node := range c.ControlPlanes {
			if strings.Contains(c.run(t, node, "cat", "/etc/kubernetes/encryption/config.yaml"), "key1") {
				t.Errorf("%s still has the old key", node)
			}
			requireWords(t, c.run(t, node, "kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "--server=https://"+node+":6443", "get", "secrets", "--all-namespaces", "--output=json"),
				base64.StdEncoding.EncodeToString([]byte("from-before")), base64.StdEncoding.EncodeToString([]byte("under-key1")))
		}
	})
	reads()
}
