package command

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/trust"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/observe"
	"kubeadm-operator.dev/kubeadm-operator/reconciler/internal/work"
)

var (
	// A node that joins learns the cluster CA from clusterInfo.
	clusterInfo = client.ObjectKey{Namespace: metav1.NamespacePublic, Name: "cluster-info"}
	// Aggregated API servers learn from extensionAuthentication which clients to accept. It has one key for each of two CAs.
	extensionAuthentication = client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "extension-apiserver-authentication"}
	extensionKeys           = map[v1alpha1.Authority]string{
		v1alpha1.AuthorityCluster: "client-ca-file", v1alpha1.AuthorityFrontProxy: "requestheader-client-ca-file",
	}
)

// publishAuthority edits the ConfigMaps that nothing else would edit, and waits for those that the control plane writes itself.
func (s *Step) publishAuthority(ctx context.Context, _ *corev1.Node) error {
	change, known := s.authorityChange()
	if !known {
		return nil
	}
	// kubeadm would give a control-plane node that joins the old files from this Secret.
	uploaded := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kubeadm-certs"}}
	if err := s.Client.Delete(ctx, uploaded); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete Secret %s: %w", uploaded.Name, err)
	}
	behind, err := s.publishToExtensions(ctx, change)
	if behind == "" && err == nil && change.Authority == v1alpha1.AuthorityCluster {
		if err := s.publishToJoiningNodes(ctx, change); err != nil {
			return err
		}
		behind, err = s.publishedToPods(ctx, change)
	}
	switch {
	case err != nil:
		return err
	case behind == "":
		s.Succeed("the objects in the API are up to date for the %s", change.Authority.Description())
	case s.Overdue():
		s.Fail("%s", behind)
	default:
		s.Say("waiting, because %s%s", behind, work.NoActionYet)
	}
	return nil
}

// lacking says how the CAs in a ConfigMap fall short of the change, or returns "".
func lacking(change trust.Change, object *corev1.ConfigMap, key string) string {
	bundle, _ := trust.Parse([]byte(object.Data[key])) // A bundle that cannot be read trusts nothing.
	if err := change.Lacks(bundle); err != nil {
		return fmt.Sprintf("ConfigMap %s/%s %v", object.Namespace, object.Name, err)
	}
	return ""
}

// publishToExtensions has to take the old CA out itself, because the API servers only ever add to that ConfigMap.
func (s *Step) publishToExtensions(ctx context.Context, change trust.Change) (behind string, _ error) {
	key := extensionKeys[change.Authority]
	if key == "" {
		return "", nil
	}
	object := &corev1.ConfigMap{}
	if err := s.Reader.Get(ctx, extensionAuthentication, object); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	behind = lacking(change, object, key)
	bundle, _ := trust.Parse([]byte(object.Data[key]))
	if change.Phase != v1alpha1.AuthorityDrop || bundle.Find(change.From) == nil || bundle.Find(change.To) == nil {
		return behind, nil
	}
	object.Data[key] = string(bundle.Without(change.From).Encode())
	s.Moved = true
	return behind, s.Client.Update(ctx, object)
}

func (s *Step) publishToJoiningNodes(ctx context.Context, change trust.Change) error {
	const key = "kubeconfig"
	object := &corev1.ConfigMap{}
	if err := s.Reader.Get(ctx, clusterInfo, object); err != nil {
		return client.IgnoreNotFound(err)
	}
	config, err := clientcmd.Load([]byte(object.Data[key]))
	if err != nil {
		return fmt.Errorf("read ConfigMap %s: %w", clusterInfo, err)
	}
	changed := false
	for _, cluster := range config.Clusters {
		before := string(cluster.CertificateAuthorityData)
		cluster.CertificateAuthorityData, err = change.ApplyTo(cluster.CertificateAuthorityData)
		if err != nil {
			return fmt.Errorf("change the CA in ConfigMap %s: %w", clusterInfo, err)
		}
		changed = changed || before != string(cluster.CertificateAuthorityData)
	}
	text, err := clientcmd.Write(*config)
	if err != nil || !changed {
		return err
	}
	object.Data[key] = string(text)
	return s.Client.Update(ctx, object)
}

// publishedToPods checks the ConfigMap from which pods get the CA, in every namespace. The controller manager writes it.
func (s *Step) publishedToPods(ctx context.Context, change trust.Change) (behind string, _ error) {
	err := observe.InPages(ctx, s.Reader, func(page *corev1.ConfigMapList) {
		for i := 0; i < len(page.Items) && behind == ""; i++ {
			behind = lacking(change, &page.Items[i], corev1.ServiceAccountRootCAKey)
		}
	}, client.MatchingFields{"metadata.name": trust.RootCAName})
	return behind, err
}
