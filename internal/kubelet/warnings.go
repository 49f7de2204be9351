package kubelet

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/kubeadm"
	"kubeadm-operator.dev/kubeadm-operator/manifestwriter/partial"
)

// Warnings returns what the user should know about the values for a kubelet of that version.
func Warnings(values partial.Values, version string) (warnings []string) {
	if len(values) == 0 {
		return nil
	}
	accepted, unknownVersion := kubeadm.KubeletOf(version)
	for _, field := range values.Fields() {
		if top, _, _ := strings.Cut(field, "/"); unknownVersion == nil && !accepted.Fields[top] && string(values[field]) != "null" {
			warnings = append(warnings, fmt.Sprintf("the field %s has no effect yet, because kubelet %s does not know it", top, version))
		}
	}
	var logs string
	if json.Unmarshal(values[podLogsField], &logs) == nil && movesLogs(logs) {
		warnings = append(warnings, fmt.Sprintf("%s moves the logs by which the operator checks a change. Take it out of the spec. "+
			"While a control-plane node still has the directories of old pods in %s, the operator waits there for new logs and rolls good changes back", podLogsField, PodLogsDir))
	}
	return slices.Compact(warnings)
}
