# `make support-release` has derived this file from Kubernetes 1.35.4. Release in ../release.go describes the fields.
earliestEtcd: 3.5.32-0
flexVolumeDir: true
hopPatch: 4
instanceConfig: true
kubelet:
  featureGates:
    added:
    - AuthorizePodWebsocketUpgradeCreatePermission
    - CRDObservedGenerationTracking
    - CSIServiceAccountTokenSecrets
    - CloudControllerManagerWatchBasedRoutesReconciliation
    - ConstrainedImpersonation
    - DRADeviceTaintRules
    - GangScheduling
    - GenericWorkload
    - InOrderInformersBatchProcess
    - InPlacePodLevelResourcesVerticalScaling
    - MutablePVNodeAffinity
    - MutablePodResourcesForSuspendedJobs
    - MutableSchedulingDirectivesForSuspendedJobs
    - NodeDeclaredFeatures
    - OpportunisticBatching
    - RestartAllContainersOnContainerExits
    - StructuredAuthenticationConfigurationJWKSMetrics
    - TaintTolerationComparisonOperators
    - UserNamespacesHostNetworkSupport
    - VolumeLimitScaling
    removed:
    - ComponentSLIs
    - CronJobsScheduledAnnotation
    - LoadBalancerIPMode
    - PodIndexLabel
    - SizeMemoryBackedVolumes
    - StatefulSetAutoDeletePVC
    - StrictCostEnforcementForVAP
    - StrictCostEnforcementForWebhooks
    - UserNamespacesPodSecurityStandards
  flags:
    removed:
    - pod-infra-container-image
  lockedFeatureGates:
    APIServerTracing: true
    AnonymousAuthConfigurableEndpoints: true
    AnyVolumeDataSource: true
    AuthorizeNodeWithSelectors: true
    AuthorizeWithSelectors: true
    BtreeWatchCache: true
    CPUManagerPolicyOptions: true
    CRDValidationRatcheting: true
    CSIMigrationPortworx: true
    ConsistentListFromCache: true
    CustomResourceFieldSelectors: true
    DisableAllocatorDualWrite: true
    DynamicResourceAllocation: true
    HonorPVReclaimPolicy: true
    ImageMaximumGCAge: true
    InPlacePodVerticalScaling: true
    JobBackoffLimitPerIndex: true
    JobManagedBy: true
    JobPodReplacementPolicy: true
    JobSuccessPolicy: true
    KubeletCgroupDriverFromCRI: true
    KubeletTracing: true
    MatchLabelKeysInPodAffinity: true
    MemoryManager: true
    MultiCIDRServiceAllocator: true
    NFTablesProxyMode: true
    NodeInclusionPolicyInPodTopologySpread: true
    NodeSwap: true
    OrderedNamespaceDeletion: true
    PodLifecycleSleepAction: true
    PodLifecycleSleepActionAllowZero: true
    PodObservedGenerationTracking: true
    PreferSameTrafficDistribution: true
    RecoverVolumeExpansionFailure: true
    RecursiveReadOnlyMounts: true
    RelaxedDNSSearchValidation: true
    RelaxedEnvironmentVariableValidation: true
    ResilientWatchCacheInitialization: true
    RetryGenerateName: true
    SchedulerQueueingHints: true
    SeparateTaintEvictionController: true
    ServiceAccountTokenJTI: true
    ServiceAccountTokenNodeBinding: true
    ServiceAccountTokenNodeBindingValidation: true
    ServiceAccountTokenPodNodeInfo: true
    ServiceTrafficDistribution: true
    SidecarContainers: true
    StreamingCollectionEncodingToJSON: true
    StreamingCollectionEncodingToProtobuf: true
    StructuredAuthenticationConfiguration: true
    StructuredAuthorizationConfiguration: true
    SupplementalGroupsPolicy: true
    SystemdWatchdog: true
    TopologyAwareHints: true
    WatchFromStorageWithoutResourceVersion: false
    WinDSR: true
    WinOverlay: true
namedProbePort: true
needsCgroupV2: true
oldestEtcd: "3.5"
removedKubeletFlags:
- pod-infra-container-image
schedulerReadiness: true
tags:
- coreDNS: v1.13.1
  etcd: 3.6.6-0
  fromPatch: 0
