package backups

import (
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/local"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/pki"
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
		file := caFile(manifests, v1alpha1.AuthorityCluster)
		own, err := n.ReadFile(file)
		if err != nil {
			continue
		}
		isShared, isReplaced := compareKeys(own, archive.Files[caFile(saved, v1alpha1.AuthorityCluster)].Data)
		switch {
		case cluster == "" && isShared:
			return nil
		case cluster == "":
			return fmt.Errorf("backup %s belongs to another cluster, or was taken before the cluster CA was replaced. "+
				"It was taken on node %s, and its CA is not this node's %s", archive.Name, archive.Node, file)
		case !isShared || isReplaced:
			return replacedError(archive, v1alpha1.AuthorityCluster)
		}
		own, err = n.ReadFile(caFile(manifests, v1alpha1.AuthorityFrontProxy))
		if _, isReplaced := compareKeys(own, archive.Files[caFile(saved, v1alpha1.AuthorityFrontProxy)].Data); isReplaced && err == nil {
			return replacedError(archive, v1alpha1.AuthorityFrontProxy)
		}
		return nil
	}
	return nil
}

// replacedError is for the cluster CA and the front-proxy CA. etcd has copies of those two, so a restore would bring the old one back.
func replacedError(archive *backup.Archive, authority v1alpha1.Authority) error {
	return fmt.Errorf("backup %s was taken before the %s was replaced, or during that. A restore would make aggregated API "+
		"servers trust the old CA again. Restore a later backup", archive.Name, authority.Description())
}

func caFile(manifests local.Manifests, authority v1alpha1.Authority) string {
	file, _ := pki.Store{Dir: kubeadm.CertificatesDir(manifests.Pods())}.AuthorityFiles(authority)
	return file
}

// compareKeys reports whether a saved bundle has a CA that the node's own has too, and whether it has one that the node's lacks. It
// compares public keys, so that a CA whose certificate has been extended still counts as the same.
func compareKeys(own, saved []byte) (someShared, someLacking bool) {
	ours, _ := trust.Parse(own) // A bundle that cannot be read has no keys.
	theirs, _ := trust.Parse(saved)
	for _, anchor := range theirs {
		if ours.Find(anchor.ID) != nil {
			someShared = true
		} else {
			someLacking = true
		}
	}
	return someShared, someLacking
}
