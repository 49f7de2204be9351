# `make support-release` has derived this file from Kubernetes 1.33.4. Release in ../release.go describes the fields.
flexVolumeDir: true
hopPatch: 4
kubelet:
  featureGates:
    added:
    - AllowParsingUserUIDFromCertAuth
    - ContainerStopSignals
    - DRADeviceTaints
    - DRAPartitionableDevices
    - DRAPrioritizedList
    - DeclarativeValidation
    - DeclarativeValidationTakeover
    - DeploymentReplicaSetTerminatingReplicas
    - DisableCPUQuotaWithExclusiveCPUs
    - HPAConfigurableTolerance
    - InOrderInformers
    - KubeletEnsureSecretPulledImages
    - KubeletPSI
    - KubeletServiceAccountTokenForCredentialProviders
    - ListFromCacheSnapshot
    - MutableCSINodeAllocatableCount
    - PodObservedGenerationTracking
    - PodTopologyLabelsAdmission
    - PreferSameTrafficDistribution
    - ReduceDefaultCrashLoopBackOffDecay
    - SchedulerPopFromBackoffQ
    - StorageCapacityScoring
    - StreamingCollectionEncodingToJSON
    - StreamingCollectionEncodingToProtobuf
    - StrictIPCIDRValidation
    removed:
    - VolumeCapacityPriority
  fields:
    added:
    - imagePullCredentialsVerificationPolicy
    - mergeDefaultEvictionSettings
    - preloadedImagesVerificationAllowlist
    - userNamespaces
  lockedFeatureGates:
    AnyVolumeDataSource: true
    BtreeWatchCache: true
    CPUManagerPolicyOptions: true
    CRDValidationRatcheting: true
    CSIMigrationPortworx: true
    ComponentSLIs: true
    CronJobsScheduledAnnotation: true
    CustomResourceFieldSelectors: true
    HonorPVReclaimPolicy: true
    JobBackoffLimitPerIndex: true
    JobSuccessPolicy: true
    LoadBalancerIPMode: true
    MatchLabelKeysInPodAffinity: true
    MemoryManager: true
    NFTablesProxyMode: true
    NodeInclusionPolicyInPodTopologySpread: true
    PodIndexLabel: true
    RecursiveReadOnlyMounts: true
    RetryGenerateName: true
    ServiceAccountTokenJTI: true
    ServiceAccountTokenNodeBinding: true
    ServiceAccountTokenNodeBindingValidation: true
    ServiceAccountTokenPodNodeInfo: true
    ServiceTrafficDistribution: true
    SidecarContainers: true
    SizeMemoryBackedVolumes: true
    StatefulSetAutoDeletePVC: true
    StrictCostEnforcementForVAP: true
    StrictCostEnforcementForWebhooks: true
    StructuredAuthorizationConfiguration: true
    TopologyAwareHints: true
    WatchFromStorageWithoutResourceVersion: false
oldestEtcd: "3.5"
schedulerReadiness: true
tags:
- coreDNS: v1.12.0
  etcd: 3.5.21-0
  fromPatch: 0
- coreDNS: v1.12.0
  etcd: 3.5.24-0
  fromPatch: 6
