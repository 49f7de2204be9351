package check

import "testing"

// ordinary are changes that no check may object to.
var ordinary = []change{
	set("--profiling=false --terminated-pod-gc-threshold=100 --node-monitor-grace-period=2m --cluster-signing-duration=720h").of(controllerManager),
	set("--concurrent-deployment-syncs=1 --kube-api-qps=100 --logging-format=json").of(controllerManager),
	schedulerConfig("percentageOfNodesToScore: 50, profiles: [{schedulerName: default-scheduler}, {schedulerName: other}]").of(scheduler),
	schedulerConfig("profiles: [{pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]").of(scheduler),
	set("--heartbeat-interval=250 --election-timeout=2500 --auto-compaction-retention=1h --quota-backend-bytes=4294967296").of(etcd),
	set("--profiling=false --event-ttl=3h --tls-min-version=VersionTLS13 --max-requests-inflight=800 --service-node-port-range=20000-32767").of(apiServer),
	set("--enable-admission-plugins=NodeRestriction,AlwaysPullImages,DenyServiceExternalIPs,OwnerReferencesPermissionEnforcement").of(apiServer),
	set("--service-account-issuer=https://new.example --service-account-issuer=https://kubernetes.default.svc.cluster.local").of(apiServer),
	podSecurity("defaults: {enforce: restricted}, exemptions: {namespaces: [kube-system, kubeadm-operator-system]}").of(apiServer),
	anonymousOnly("{path: /api/v1/namespaces/kube-public/configmaps/cluster-info}").of(apiServer),
}

func TestTheCatalogueOfOrdinaryChangesRaisesNoAlarm(t *testing.T) {
	p := newPlane(t)
	healthy := p.requirePassed(t, Report{})
	before := p.beforeEachComponent(t)
	for _, c := range ordinary {
		t.Run(c.title(), func(t *testing.T) {
			c.launch(t, p)
			p.awaitProbe(t, c.component)
			change := p.asChange(c.component, c.all()...)
			results := change.Results(before[c.component], NewLive().After(t.Context(), change, before[c.component]), leftToTheWriter)
			requireAllPassed(t, results)
			p.requirePassed(t, healthy)
		})
	}
}
