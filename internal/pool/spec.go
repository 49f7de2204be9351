package pool

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kubeadm-operator.dev/kubeadm-operator/apis/v1alpha1"
	"kubeadm-operator.dev/kubeadm-operator/internal/digest"
	"kubeadm-operator.dev/kubeadm-operator/internal/kubelet"
	"kubeadm-operator.dev/kubeadm-operator/internal/proxy"
)

// Validate finds the mistakes in pools that can be found without looking at a node.
func Validate(pools []v1alpha1.Pool, at *field.Path) (invalid field.ErrorList) {
	for i, p := range pools {
		at := at.Index(i)
		refuse := func(path *field.Path, err error) {
			if err != nil {
				invalid = append(invalid, field.Invalid(path, field.OmitValueType{}, err.Error()))
			}
		}
		if len(validation.IsDNS1123Label(p.Name)) > 0 {
			invalid = append(invalid, field.Invalid(at.Child("name"), p.Name, "must have up to 63 lower-case letters, digits and hyphens"))
		}
		if find(pools[:i], p.Name) != nil {
			invalid = append(invalid, field.Duplicate(at.Child("name"), p.Name))
		}
		if len(p.NodeSelector.MatchLabels)+len(p.NodeSelector.MatchExpressions) == 0 {
			invalid = append(invalid, field.Required(at.Child("nodeSelector"), "a pool needs matchLabels or matchExpressions"))
		}
		if p.Proxy.Mode != "" {
			invalid = append(invalid, field.Forbidden(at.Child("proxy", "mode"), "it applies to the whole cluster. Set it in spec.proxy"))
		}
		refuse(at.Child("nodeSelector"), NewSet(pools[i:i+1]).Invalid())
		_, err := kubelet.Schema.Merge(p.Kubelet.Config)
		refuse(at.Child("kubelet", "config"), err)
		_, err = proxy.Schema.Merge(p.Proxy.Config)
		refuse(at.Child("proxy", "config"), err)
	}
	return invalid
}

func find(pools []v1alpha1.Pool, name string) *v1alpha1.Pool {
	if at := slices.IndexFunc(pools, func(p v1alpha1.Pool) bool { return p.Name == name }); at >= 0 {
		return &pools[at]
	}
	return nil
}

// Changed describes each pool that differs between two specs.
func Changed(from, to []v1alpha1.Pool) (changes []string) {
	for _, now := range to {
		was := find(from, now.Name)
		if was == nil {
			changes = append(changes, "pool "+now.Name+": added")
			continue
		}
		var fields []string
		if digest.JSON(was.NodeSelector) != digest.JSON(now.NodeSelector) {
			fields = append(fields, "nodeSelector")
		}
		for _, name := range kubelet.Changed(was.Kubelet, now.Kubelet) {
			fields = append(fields, "kubelet "+name)
		}
		for _, name := range proxy.Changed(was.Proxy, now.Proxy) {
			fields = append(fields, "proxy "+name)
		}
		if len(fields) > 0 {
			changes = append(changes, "pool "+now.Name+": "+strings.Join(fields, ", "))
		}
	}
	for _, was := range from {
		if find(to, was.Name) == nil {
			changes = append(changes, "pool "+was.Name+": removed")
		}
	}
	return changes
}
