# `make support-release` has derived this file from Kubernetes 1.34.3. Release in ../release.go describes the fields.
earliestEtcd: 3.5.32-0
flexVolumeDir: true
hopPatch: 3
instanceConfig: true
kubelet:
  featureGates:
    added:
    - ClearingNominatedNodeNameAfterBinding
    - ContainerRestartRules
    - DRAConsumableCapacity
    - DRADeviceBindingConditions
    - DRAExtendedResource
    - DRASchedulerFilterTimeout
    - DetectCacheInconsistency
    - EnvFiles
    - HostnameOverride
    - InPlacePodVerticalScalingExclusiveMemory
    - MatchLabelKeysInPodTopologySpreadSelectorMerge
    - NominatedNodeNameForExpectation
    - PodCertificateRequest
    - PreventStaticPodAPIReferences
    - RelaxedServiceNameValidation
    - SchedulerAsyncAPICalls
    - SizeBasedListCostEstimate
    - StatefulSetSemanticRevisionComparison
    - StructuredAuthenticationConfigurationEgressSelector
    - TokenRequestServiceAccountUIDValidation
  flags:
    removed:
    - cloud-config
    - register-schedulable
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
    ComponentSLIs: true
    ConsistentListFromCache: true
    CronJobsScheduledAnnotation: true
    CustomResourceFieldSelectors: true
    HonorPVReclaimPolicy: true
    JobBackoffLimitPerIndex: true
    JobPodReplacementPolicy: true
    JobSuccessPolicy: true
    KubeletCgroupDriverFromCRI: true
    KubeletTracing: true
    LoadBalancerIPMode: true
    MatchLabelKeysInPodAffinity: true
    MemoryManager: true
    MultiCIDRServiceAllocator: true
    NFTablesProxyMode: true
    NodeInclusionPolicyInPodTopologySpread: true
    NodeSwap: true
    OrderedNamespaceDeletion: true
    PodIndexLabel: true
    PodLifecycleSleepAction: true
    PodLifecycleSleepActionAllowZero: true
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
    SizeMemoryBackedVolumes: true
    StatefulSetAutoDeletePVC: true
    StreamingCollectionEncodingToJSON: true
    StreamingCollectionEncodingToProtobuf: true
    StrictCostEnforcementForVAP: true
    StrictCostEnforcementForWebhooks: true
    StructuredAuthenticationConfiguration: true
    StructuredAuthorizationConfiguration: true
    TopologyAwareHints: true
    WatchFromStorageWithoutResourceVersion: false
    WinDSR: true
    WinOverlay: true
namedProbePort: true
oldestEtcd: "3.5"
schedulerReadiness: true
tags:
- coreDNS: v1.12.1
  etcd: 3.6.4-0
  fromPatch: 0
- coreDNS: v1.12.1
  etcd: 3.6.5-0
  fromPatch: 3
