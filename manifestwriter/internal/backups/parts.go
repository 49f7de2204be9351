package backups

import (
	"bytes"
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/staticpod"
)

// RoomToRebuild is the disk space that it takes to make a data directory from a backup: the snapshot, its copy, and the two
// files of 64 MB that etcd allocates for its log.
func RoomToRebuild(backupBytes int64) int64 { return 2*backupBytes + 128<<20 }

// Manifests returns the manifests in a backup.
func Manifests(archive *backup.Archive) (local.Manifests, error) {
	all := local.Manifests{}
	for _, component := range v1alpha1.Components() {
		file := archive.Manifests[component]
		m := local.ParseManifest(path.Base(file), archive.Files[file].Data)
		if m.Problem != nil {
			return nil, fmt.Errorf("the backup's manifest of %s cannot be read: %w", component, m.Problem)
		}
		all[component] = m
	}
	return all, nil
}

// KeyPrefix returns the directory in etcd in which an API server keeps its objects.
func KeyPrefix(apiServer *corev1.Container) string {
	if prefix := staticpod.FlagValue(apiServer, "etcd-prefix"); prefix != "" {
		return path.Join("/", prefix)
	}
	return "/registry"
}

// CheckOrigin refuses the backup of another cluster. cluster is empty if no API server can tell it. The CA is compared too, if
// the node has one, because the kubelets and the service accounts in the backup would not work with another CA.
func CheckOrigin(n *local.Node, archive *backup.Archive, cluster string) error {
	if cluster != "" && archive.Cluster != cluster {
		return fmt.Errorf("backup %s belongs to another cluster. It was taken on node %s, in the cluster whose namespace kube-system "+
			"has the UID %s, and this cluster has %s", archive.Name, archive.Node, archive.Cluster, cluster)
	}
	saved, err := Manifests(archive)
	if err != nil {
		return err
	}
	current, _ := n.Scan() // A new machine has no manifests.
	for _, manifests := range []local.Manifests{current, saved} {
		own, err := n.ReadFile(caFile(manifests))
		if err != nil {
			continue
		}
		switch {
		case shareAKey(own, archive.Files[caFile(saved)].Data):
			return nil
		case cluster != "":
			return fmt.Errorf("backup %s was taken before the cluster CA was replaced. A restore would make aggregated API "+
				"servers and joining nodes trust the old CA again. Restore a later backup", archive.Name)
		}
		return fmt.Errorf("backup %s belongs to another cluster, or was taken before the cluster CA was replaced. "+
			"It was taken on node %s, and its CA is not this node's %s", archive.Name, archive.Node, caFile(manifests))
	}
	return nil
}

func caFile(manifests local.Manifests) string {
	return path.Join(kubeadm.CertificatesDir(manifests.Pods()), "ca.crt")
}

// shareAKey compares public keys, so that a CA whose certificate has been reissued still counts as the same.
func shareAKey(bundle, other []byte) bool {
	ours, _ := cert.ParseCertsPEM(bundle)
	theirs, _ := cert.ParseCertsPEM(other)
	for _, a := range ours {
		for _, b := range theirs {
			if bytes.Equal(a.RawSubjectPublicKeyInfo, b.RawSubjectPublicKeyInfo) {
				return true
			}
		}
	}
	return false
}
