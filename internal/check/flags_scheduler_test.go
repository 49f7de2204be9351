package check

var schedulerFlags = classification{
	harms: []harm{
		set("--feature-gates=Absent=true").refused("unrecognized feature gate"),
		set("--emulated-version=1.20").refused("emulation version"),
		schedulerConfig("profiles: [{plugins: {multiPoint: {enabled: [{name: Absent}]}}}]").refused("Absent"),
		set("--write-config-to=written.yaml").fails("Wrote configuration"),
		set("--master=https://127.0.0.1:1").fails("connection refused"),
		set("--kubeconfig=kubelet.conf").fails("forbidden"),
		set("--kube-api-content-type=text/plain").breaks("leases", "takes its lease"),
		schedulerConfig("profiles: [{schedulerName: other}]").breaks("scheduling", "an ordinary Pod").while("leases"),
		schedulerConfig("profiles: [{plugins: {multiPoint: {disabled: [{name: NodeAffinity}]}}}]").breaks("scheduling", "selector matches no node").while("leases"),
		schedulerConfig("profiles: [{plugins: {multiPoint: {disabled: [{name: NodeResourcesFit}]}}}]").breaks("scheduling", "resources no node has").while("leases"),
		schedulerConfig(`extenders: [{urlPrefix: "http://127.0.0.1:1", filterVerb: filter}]`).breaks("scheduling", "an ordinary Pod").while("leases"),
		schedulerConfig(`profiles: [{pluginConfig: [{name: NodeAffinity, args: {addedAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
  {nodeSelectorTerms: [{matchExpressions: [{key: absent, operator: Exists}]}]}}}}]}]`).breaks("scheduling", "an ordinary Pod").while("leases"),
	},
	uncaught: []uncaught{
		{"It only says how soon a Pod that fits no node is tried again.", "pod-max-in-unschedulable-pods-duration"},
		{"The checks do not try taints, volumes, ports, spreading or preemption, whose plugins and gates can be turned off too.", "config feature-gates"},
	},
}
