package staticpod

import (
	"strings"
	"testing"
)

func TestHugeExponentIsRefusedOnlyInAQuantity(t *testing.T) {
	manifest := func(container string) []byte {
		return []byte(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p"},"spec":{"containers":[{` + container + `}]}}`)
	}
	for _, amount := range []string{`"1e-999999999"`, `1e-999999999`, `" +1.5E999999999 "`, `"1e-000999999999"`, "\"\u00a01e-999999999\""} {
		_, err := Parse("pod.json", manifest(`"resources":{"limits":{"cpu":`+amount+`}}`))
		if err == nil || !strings.Contains(err.Error(), "limits.cpu: must be a quantity") {
			t.Errorf("%s: got %v", amount, err)
		}
	}
	c := mustParse(t, manifest(`"image":"1e-999999999","resources":{"limits":{"cpu":"1e003"}}`)).Pod().Spec.Containers[0]
	if c.Image != "1e-999999999" || c.Resources.Limits.Cpu().Value() != 1000 {
		t.Errorf("got %+v", c)
	}
}
