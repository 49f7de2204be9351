# `make support-release` has derived this file from Kubernetes 1.32.3. Release in ../release.go describes the fields.
flexVolumeDir: true
hopPatch: 3
kubelet:
  featureGates:
    added:
    - AllowUnsafeMalformedObjectDeletion
    - BtreeWatchCache
    - CBORServingAndStorage
    - ClientsAllowCBOR
    - ClientsPreferCBOR
    - ComponentFlagz
    - ComponentStatusz
    - DRAAdminAccess
    - DRAResourceClaimDeviceStatus
    - ExternalServiceAccountTokenSigner
    - InPlacePodVerticalScalingAllocatedStatus
    - InPlacePodVerticalScalingExclusiveCPUs
    - KubeletCrashLoopBackOffMax
    - KubeletFineGrainedAuthz
    - OrderedNamespaceDeletion
    - PodLevelResources
    - PodLifecycleSleepActionAllowZero
    - PodLogsQuerySplitStreams
    - RelaxedDNSSearchValidation
    - RemoteRequestHeaderUID
    - SELinuxChangePolicy
    - SchedulerAsyncPreemption
    - ServiceAccountNodeAudienceRestriction
    - SystemdWatchdog
    - WindowsCPUAndMemoryAffinity
    - WindowsGracefulNodeShutdown
    removed:
    - DRAControlPlaneController
  fields:
    added:
    - crashLoopBackOff
    - singleProcessOOMKill
  lockedFeatureGates:
    ComponentSLIs: true
    CronJobsScheduledAnnotation: true
    CustomResourceFieldSelectors: true
    LoadBalancerIPMode: true
    MemoryManager: true
    PodIndexLabel: true
    RetryGenerateName: true
    ServiceAccountTokenJTI: true
    ServiceAccountTokenNodeBindingValidation: true
    ServiceAccountTokenPodNodeInfo: true
    SizeMemoryBackedVolumes: true
    StatefulSetAutoDeletePVC: true
    StrictCostEnforcementForVAP: true
    StrictCostEnforcementForWebhooks: true
    StructuredAuthorizationConfiguration: true
oldestEtcd: "3.5"
schedulerReadiness: true
tags:
- coreDNS: v1.11.3
  etcd: 3.5.16-0
  fromPatch: 0
- coreDNS: v1.11.3
  etcd: 3.5.24-0
  fromPatch: 10
