// Package specfile reads this project's objects from a file, for use without an API server. It validates them as strictly as the
// API server would.
package specfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/backup"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/internal/pool"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/effective"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/internal/yamledit"
)

// File is the content of one file. It has at least one object.
type File struct {
	// Cluster is nil if the file has none.
	Cluster *v1alpha1.ClusterConfiguration
	Nodes   []v1alpha1.NodeConfiguration
	// Sources holds the file's ConfigMaps and Secrets, which delivered files can refer to.
	Sources effective.Sources
	// Objects holds all of the file's objects in JSON, as they were written, without defaults.
	Objects [][]byte
}

// Parse reads YAML or JSON with any number of documents, or the List that kubectl prints.
func Parse(name string, data []byte) (*File, error) { return parse(name, data, true) }

// ParseAny is Parse for a file that may hold only ConfigMaps and Secrets.
func ParseAny(name string, data []byte) (*File, error) { return parse(name, data, false) }

func parse(name string, data []byte, needSpec bool) (*File, error) {
	f := &File{Sources: effective.NewSources()}
	err := eachObject(data, f.add)
	if err == nil && (len(f.Objects) == 0 || needSpec && f.Cluster == nil && len(f.Nodes) == 0) {
		err = errors.New("the file has no ClusterConfiguration and no NodeConfiguration")
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	return f, nil
}

func (f *File) add(head metav1.TypeMeta, document yamledit.Document) error {
	f.Objects = append(f.Objects, document.JSON)
	switch head {
	case metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}:
		return addSource(f.Sources.ConfigMaps, document, &corev1.ConfigMap{})
	case metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}:
		return addSource(f.Sources.Secrets, document, &corev1.Secret{})
	}
	if want := v1alpha1.GroupVersion.String(); head.APIVersion != want {
		whose := ""
		if strings.HasPrefix(head.APIVersion, "kubeadm.k8s.io/") {
			whose = ", which is kubeadm's own configuration"
		}
		return fmt.Errorf("line %d: apiVersion must be %s, but this %s has %s%s",
			document.LineOf("apiVersion"), want, cmp.Or(head.Kind, "document"), cmp.Or(head.APIVersion, "none"), whose)
	}
	switch head.Kind {
	case "ClusterConfiguration":
		return f.addCluster(document)
	case "NodeConfiguration":
		return f.addNode(document)
	}
	return fmt.Errorf("line %d: kind must be ClusterConfiguration or NodeConfiguration, not %q", document.LineOf("kind"), head.Kind)
}

func (f *File) addCluster(document yamledit.Document) error {
	if f.Cluster != nil {
		return fmt.Errorf("line %d: this is a second ClusterConfiguration, but a file may have only one", document.Line)
	}
	f.Cluster = &v1alpha1.ClusterConfiguration{}
	if err := yamledit.Decode(document, f.Cluster, true); err != nil {
		return err
	}
	f.Cluster.Spec.Rollout.Default()
	invalid := effective.ValidateRollout(f.Cluster.Spec.Rollout, field.NewPath("spec", "rollout"))
	invalid = append(invalid, pool.Validate(f.Cluster.Spec.Pools, field.NewPath("spec", "pools"))...)
	if before := f.Cluster.Spec.Certificates.RenewBefore; before != nil && before.Duration < time.Minute {
		invalid = append(invalid, field.Invalid(field.NewPath("spec", "certificates", "renewBefore"), before.Duration.String(),
			"must be a duration of at least 1m"))
	}
	if settings := f.Cluster.Spec.Etcd.Backup; settings != nil {
		if _, err := backup.CheckSettings(settings); err != nil {
			return fmt.Errorf("line %d: %w", document.LineOf("spec.etcd.backup"), err)
		}
	}
	if after := f.Cluster.Spec.Rescue.Patience(); after < 30*time.Second || after > time.Hour {
		invalid = append(invalid, field.Invalid(field.NewPath("spec", "rescue", "after"), after.String(), "must be a duration from 30s to 1h"))
	}
	if name := f.Cluster.Name; name != "" && name != v1alpha1.ClusterName {
		invalid = append(invalid, field.Invalid(field.NewPath("metadata", "name"), name, "the only name allowed is cluster"))
	}
	return check(document, &f.Cluster.Spec.ControlPlane, invalid)
}

func (f *File) addNode(document yamledit.Document) error {
	var node v1alpha1.NodeConfiguration
	if err := yamledit.Decode(document, &node, true); err != nil {
		return err
	}
	if slices.ContainsFunc(f.Nodes, func(other v1alpha1.NodeConfiguration) bool { return other.Name == node.Name }) {
		return fmt.Errorf("line %d: this is a second NodeConfiguration named %q. Remove or rename one of them", document.Line, node.Name)
	}
	f.Nodes = append(f.Nodes, node)
	return check(document, &node.Spec.ControlPlane, nil)
}

func addSource[T metav1.Object](byName map[string]T, document yamledit.Document, object T) error {
	if err := yamledit.Decode(document, object, true); err != nil {
		return err
	}
	if _, taken := byName[object.GetName()]; taken {
		return fmt.Errorf("line %d: this is a second object of this kind named %q. "+
			"Remove or rename one of them", document.Line, object.GetName())
	}
	byName[object.GetName()] = object
	return nil
}

func check(document yamledit.Document, spec *v1alpha1.ControlPlane, invalid field.ErrorList) error {
	for _, component := range v1alpha1.Components() {
		invalid = append(invalid, effective.ValidateBlock(component, spec, field.NewPath("spec", component.SpecField()))...)
	}
	if _, err := kubelet.Schema.Merge(spec.Kubelet.Config); err != nil {
		invalid = append(invalid, field.Invalid(field.NewPath("spec", "kubelet", "config"), field.OmitValueType{}, err.Error()))
	}
	if _, err := proxy.Schema.Merge(spec.Proxy.Config); err != nil {
		invalid = append(invalid, field.Invalid(field.NewPath("spec", "proxy", "config"), field.OmitValueType{}, err.Error()))
	}
	missing, err := missingValues(document)
	if err != nil {
		return err
	}
	var errs []error
	for _, err := range append(invalid, missing...) {
		errs = append(errs, fmt.Errorf("line %d: %w", document.LineOf(err.Field), err))
	}
	return errors.Join(errs...)
}

// missingValues finds flags whose value field is missing. In the decoded spec, a missing value looks the same as an empty one.
func missingValues(document yamledit.Document) (field.ErrorList, error) {
	type block struct {
		ExtraArgs []struct {
			Value *string `json:"value"`
		} `json:"extraArgs"`
	}
	var object struct {
		Spec struct {
			APIServer         block `json:"apiServer"`
			ControllerManager block `json:"controllerManager"`
			Scheduler         block `json:"scheduler"`
			Etcd              struct {
				Local block `json:"local"`
			} `json:"etcd"`
		} `json:"spec"`
	}
	if err := yamledit.Decode(document, &object, false); err != nil {
		return nil, err
	}
	blocks := map[v1alpha1.Component]block{
		v1alpha1.ComponentEtcd:              object.Spec.Etcd.Local,
		v1alpha1.ComponentAPIServer:         object.Spec.APIServer,
		v1alpha1.ComponentControllerManager: object.Spec.ControllerManager,
		v1alpha1.ComponentScheduler:         object.Spec.Scheduler,
	}
	var missing field.ErrorList
	for _, component := range v1alpha1.Components() {
		for i, arg := range blocks[component].ExtraArgs {
			if arg.Value == nil {
				at := field.NewPath("spec", component.SpecField(), "extraArgs").Index(i).Child("value")
				missing = append(missing, field.Required(at, `write "true" to turn a flag on, or "" for an empty value`))
			}
		}
	}
	return missing, nil
}
