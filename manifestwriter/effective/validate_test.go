package effective

import (
	"os"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

type schema struct {
	Properties           map[string]*schema
	Items                *schema
	AdditionalProperties *schema
	MaxLength, MaxItems  int
	Pattern              string
}

func TestRulesAreThoseOfTheCRD(t *testing.T) {
	var crd struct {
		Spec struct {
			Versions []struct {
				Schema struct{ OpenAPIV3Schema *schema }
			}
		}
	}
	if err := yaml.Unmarshal(must(os.ReadFile("../../deploy/crds/kubeadm-operator.dev_nodeconfigurations.yaml")), &crd); err != nil {
		t.Fatal(err)
	}
	block := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["scheduler"]
	for path, rule := range map[string]textRule{
		"extraArgs.name": flagName, "extraArgs.value": anyValue, "removeArgs": flagName,
		"extraEnvs.name": envName, "extraEnvs.value": anyValue, "removeEnvs": envName,
		"extraVolumes.name": volumeName, "extraVolumes.hostPath": absolutePath, "extraVolumes.mountPath": absolutePath, "removeVolumes": volumeName,
		"resources.requests": quantity, "resources.limits": quantity, "patches.patch": patchText,
		"extraEnvs.valueFrom.fieldRef.fieldPath": selector, "extraEnvs.valueFrom.resourceFieldRef.resource": selector,
		"extraEnvs.valueFrom.resourceFieldRef.divisor": quantity, "extraEnvs.valueFrom.resourceFieldRef.containerName": containerName,
	} {
		s := block
		for step := range strings.SplitSeq(path, ".") {
			if s = s.Properties[step]; s.Items != nil {
				s = s.Items
			} else if s.AdditionalProperties != nil {
				s = s.AdditionalProperties
			}
		}
		if s.MaxLength != rule.longest || s.Pattern != "" && s.Pattern != rule.pattern.String() {
			t.Errorf("%s: the CRD has %d and %s, the rule %d and %s", path, s.MaxLength, s.Pattern, rule.longest, rule.pattern)
		}
	}
	for _, list := range []string{"extraArgs", "extraEnvs", "extraVolumes", "patches"} {
		for _, excess := range []int{0, 1} {
			invalid := ValidateSettings(layer(list+": ["+strings.Repeat("{},", block.Properties[list].MaxItems+excess)+"]"), nil)
			if refused := strings.Contains(invalid.ToAggregate().Error(), "Too many"); refused != (excess > 0) {
				t.Errorf("%s with %d items above the CRD's limit: refused is %t", list, excess, refused)
			}
		}
	}
}
