//go:build e2e

package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	certutil "k8s.io/client-go/util/cert"
)

const peerAddress = "127.0.0.1:8443"

// put writes a file on a node.
func (c *cluster) put(t testing.TB, node, name string, data []byte) {
	t.Helper()
	_, err := c.Exec(t.Context(), node, bytes.NewReader(data), "install", "-D", "/dev/stdin", name)
	must(t, err)
}

func onHost(t testing.TB, dir string, command ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", command, err, out)
	}
}

func (c *cluster) putFile(t testing.TB, node, from, to string) {
	t.Helper()
	data, err := os.ReadFile(from)
	must(t, err)
	c.put(t, node, to, data)
}

// putProgram builds a package, and copies the binary to a node.
func (c *cluster) putProgram(t testing.TB, node, source, to string) {
	t.Helper()
	program := filepath.Join(t.TempDir(), "program")
	onHost(t, ".", "env", "CGO_ENABLED=0", "go", "build", "-o", program, source)
	c.putFile(t, node, program, to)
}

// startPeer runs lab/peer on a node's loopback address, where it serves the files. It returns the certificates that a client has to
// trust.
func (c *cluster) startPeer(t *testing.T, node string, files map[string][]byte) (ca []byte) {
	t.Helper()
	c.putProgram(t, node, "./lab/peer", "/opt/peer/peer")
	var err error
	files["tls.crt"], files["tls.key"], err = certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	for name, data := range files {
		c.put(t, node, "/opt/peer/"+name, data)
	}
	c.run(t, node, "systemd-run", "--working-directory=/opt/peer", "/opt/peer/peer", peerAddress)
	eventually(t, "the peer answers", func() error {
		_, err := c.Exec(t.Context(), node, nil, "curl", "--silent", "--fail", "--cacert", "/opt/peer/tls.crt", "https://"+peerAddress)
		return err
	})
	return files["tls.crt"]
}
