package plugin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/cli"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/phrase"
)

// kubeletCertificates is the part of `certs list` that is about the kubelets.
type kubeletCertificates struct {
	Kubelets map[string]v1alpha1.KubeletCertificates `json:"kubelets"`
	// UnreadKubelets names the nodes that the operator has not been asked to read, or has not reached yet.
	UnreadKubelets []string `json:"unreadKubelets,omitempty"`
	// NodesHidden is true if the user may not list the Nodes. UnreadKubelets then lacks the nodes that have no NodeConfiguration.
	NodesHidden bool `json:"nodesHidden,omitempty"`
}

// readKubelets asks the operator to read every kubelet's certificates, and waits for it. A timeout is not an error, because the
// list says how old each date is.
func (k *connection) readKubelets(cmd *cobra.Command, timeout time.Duration) error {
	defer sayToStderr(cmd)()
	if manager, err := k.manager(cmd.Context()); manager == nil && err == nil {
		return errNoOperator
	}
	config, err := k.cluster(cmd.Context())
	if err != nil {
		return err
	}
	patch := client.MergeFrom(config.DeepCopy())
	metav1.SetMetaDataAnnotation(&config.ObjectMeta, v1alpha1.ReadKubeletCertificatesAnnotation, time.Now().UTC().Format(time.RFC3339Nano))
	if err := k.Patch(cmd.Context(), config, patch); err != nil {
		return err
	}
	// Poll only the ClusterConfiguration, because there may be thousands of NodeConfigurations.
	err = k.waitFor(cmd, timeout, func(ctx context.Context) (string, error) {
		config, err := k.cluster(ctx)
		if err != nil {
			return "", err
		}
		// Somebody else may have asked since. That later request reads every node too.
		switch value, progress := config.Annotations[v1alpha1.ReadKubeletCertificatesAnnotation], config.Status.Certificates.Kubelets; {
		case value == "":
			return "", errors.New("the operator has stopped reading the kubelets, because the annotation " +
				v1alpha1.ReadKubeletCertificatesAnnotation + " was removed from the ClusterConfiguration")
		case !strings.HasPrefix(progress.Request, digest.Of(value)):
			return "waiting for the operator to start reading the kubelets' certificates", nil
		case progress.Remaining > 0:
			return fmt.Sprintf("reading the kubelets' certificates. Nodes left: %d", progress.Remaining), nil
		}
		return "", nil
	})
	if _, timedOut := errors.AsType[timeoutError](err); timedOut {
		cli.Say(cmd, "The operator has not read every kubelet yet. It continues, so run `kubectl kubeadm certs list` again later. "+
			"If nothing changes, run `kubectl kubeadm status`")
		return nil
	}
	return err
}

func (k *connection) kubeletCertificates(ctx context.Context, objects *state) (kubeletCertificates, error) {
	all := kubeletCertificates{Kubelets: map[string]v1alpha1.KubeletCertificates{}}
	nodes := &metav1.PartialObjectMetadataList{}
	nodes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	err := k.List(ctx, nodes)
	all.NodesHidden = apierrors.IsForbidden(err)
	if err != nil && !all.NodesHidden {
		return all, err
	}
	unread := map[string]types.UID{}
	for _, node := range nodes.Items {
		unread[node.Name] = node.UID
	}
	for _, config := range objects.Nodes {
		if found := config.Status.KubeletCertificates; found != nil && (all.NodesHidden || found.NodeUID == unread[config.Name]) {
			all.Kubelets[config.Name] = *found
			delete(unread, config.Name)
		} else if all.NodesHidden {
			unread[config.Name] = ""
		}
	}
	all.UnreadKubelets = slices.Sorted(maps.Keys(unread))
	return all, nil
}

func (all kubeletCertificates) rows(node string) (rows []string) {
	found := all.Kubelets[node]
	for _, c := range found.Certificates {
		rows = append(rows, row(node, c.Name, "certificate", kubeletExpiry(c, ptr.Deref(found.ReadTime, metav1.Time{}).Time, time.Now())))
	}
	if found.Error != "" {
		rows = append(rows, row(node, "kubelet", "certificate", "unknown, because the last attempt to read the node failed: "+found.Error))
	}
	return rows
}

// kubeletExpiry does not call a certificate expired if it was valid when it was read, because kubelets replace their certificates.
func kubeletExpiry(c v1alpha1.CertificateStatus, read, now time.Time) string {
	if c.Expires == nil {
		return c.Message
	}
	age := "read " + duration.HumanDuration(max(0, now.Sub(read))) + " ago"
	if c.Expires.After(read) && now.After(c.Expires.Time) {
		return fmt.Sprintf("unknown: the certificate that was %s has expired since, and the kubelet may have replaced it", age)
	}
	return cli.Expiry(c.Expires.Time, strings.TrimSuffix(age+"; "+c.Message, "; "))
}

// note says which kubelets the table lacks, and how to read them.
func (all kubeletCertificates) note() string {
	const most = 10
	var note string
	if names := all.UnreadKubelets; len(names) > 0 {
		note = "The kubelets' certificates are unknown on these nodes, because they have not been read: " +
			phrase.Some(names, most) + ".\n"
	}
	if all.NodesHidden {
		note += "Workers may be missing from this list, because you may not list the Nodes.\n"
	}
	return note + "To read the kubelets' certificates now, with a read-only Job on every node, run `kubectl kubeadm certs list --read-kubelets`"
}
