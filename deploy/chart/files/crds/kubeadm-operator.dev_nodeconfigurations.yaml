---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodeconfigurations.kubeadm-operator.dev
spec:
  group: kubeadm-operator.dev
  names:
    categories:
    - kubeadm
    kind: NodeConfiguration
    listKind: NodeConfigurationList
    plural: nodeconfigurations
    singular: nodeconfiguration
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="InSync")].status
      name: In sync
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NodeConfiguration holds the settings of one node, and shows what
          is running on that node. It has the same name as the Node.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: spec holds the settings in which this node differs from the
              ClusterConfiguration.
            properties:
              apiServer:
                description: apiServer configures kube-apiserver.
                properties:
                  certSANs:
                    description: |-
                      certSANs are names that the API server's serving certificate must have. The operator adds missing names and never
                      removes a name.
                    items:
                      maxLength: 253
                      pattern: ^(\*\.)?([A-Za-z0-9.:-]|\$\(NODE_(IP|NAME)\))+$
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  extraArgs:
                    description: |-
                      extraArgs are command-line flags. A flag here replaces every value of the same flag from an earlier layer, which is
                      kubeadm's defaults or the ClusterConfiguration. A name may appear more than once, and its values keep their order.
                    items:
                      description: Arg is one command-line flag.
                      properties:
                        name:
                          description: name is the flag's name, without leading dashes
                            and without a value.
                          maxLength: 128
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write the flag's name without the leading dashes
                            rule: '!self.startsWith(''-'')'
                          - message: write only the flag's name here, and put the
                              part after = into the field value
                            rule: '!self.contains(''='')'
                        value:
                          description: value is the flag's value. It is required,
                            but may be "". $(NODE_IP) and $(NODE_NAME) are filled
                            in on each node.
                          maxLength: 32768
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .value
                        message: every flag needs a value. It may be an empty string
                        reason: FieldValueRequired
                        rule: has(self.value)
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  extraEnvs:
                    description: extraEnvs are environment variables. They are merged
                      with the earlier layers by name.
                    items:
                      description: EnvVar is one environment variable.
                      properties:
                        name:
                          description: name is the variable's name.
                          maxLength: 256
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write only the variable's name here, and put
                              the part after = into the field value
                            rule: '!self.contains(''='')'
                        value:
                          description: |-
                            value is the variable's value. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
                            Status shows only its digest.
                          maxLength: 32768
                          type: string
                        valueFrom:
                          description: valueFrom takes the value from the Pod itself.
                            A static pod cannot read Secrets or ConfigMaps.
                          properties:
                            fieldRef:
                              description: fieldRef reads a field of the Pod.
                              properties:
                                apiVersion:
                                  description: apiVersion is the API version that
                                    fieldPath refers to.
                                  enum:
                                  - v1
                                  type: string
                                fieldPath:
                                  description: fieldPath is the field, such as status.hostIP.
                                  maxLength: 512
                                  minLength: 1
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              description: resourceFieldRef reads a request or a limit.
                              properties:
                                containerName:
                                  description: containerName names the container whose
                                    resources are read. The default is the component's
                                    container.
                                  maxLength: 63
                                  type: string
                                divisor:
                                  description: divisor is the unit in which the value
                                    is given. The default is 1.
                                  maxLength: 32
                                  pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  description: resource names the request or limit
                                    to read, such as limits.memory.
                                  maxLength: 512
                                  minLength: 1
                                  type: string
                              required:
                              - resource
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of fieldRef and resourceFieldRef.
                              A static pod cannot read Secrets or ConfigMaps
                            rule: has(self.fieldRef) != has(self.resourceFieldRef)
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: value and valueFrom exclude each other. Set only
                          one of them
                        rule: '!has(self.valueFrom) || !has(self.value) || size(self.value)
                          == 0'
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  extraVolumes:
                    description: extraVolumes are paths on the node to mount into
                      the container. They are merged with the earlier layers by name.
                    items:
                      description: HostPathMount is a path on the node that is mounted
                        into the component's container.
                      properties:
                        hostPath:
                          description: hostPath is the absolute path on the node.
                          maxLength: 4096
                          pattern: ^/
                          type: string
                        mountPath:
                          description: mountPath is the absolute path in the container.
                          maxLength: 4096
                          pattern: ^/
                          type: string
                        name:
                          description: name is the volume's name. It replaces a volume
                            of that name from an earlier layer.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        pathType:
                          description: pathType is the type of file that the kubelet
                            expects at hostPath. By default the kubelet does not check
                            the type.
                          enum:
                          - ""
                          - DirectoryOrCreate
                          - Directory
                          - FileOrCreate
                          - File
                          - Socket
                          - CharDevice
                          - BlockDevice
                          type: string
                        readOnly:
                          description: readOnly mounts the volume read-only.
                          type: boolean
                      required:
                      - hostPath
                      - mountPath
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  files:
                    description: |-
                      files are written to the node before the component restarts. They are merged with the earlier layers by path. A file's
                      directory is mounted read-only, unless an existing mount already covers it. A file that you remove from this list
                      stays on the node.
                    items:
                      description: File is a file that the operator keeps on the node,
                        with mode 0600.
                      properties:
                        configMapKeyRef:
                          description: configMapKeyRef takes the content from a ConfigMap
                            in the operator's namespace.
                          properties:
                            key:
                              description: key is the key that holds the content.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            name:
                              description: name is the object's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        content:
                          description: content is the file's text. Status shows only
                            its digest.
                          maxLength: 262144
                          type: string
                        path:
                          description: |-
                            path is the file's path on the node, under /etc/kubernetes. It must not be one of kubeadm's own files, must not be in
                            manifests/, tmp/ or kubeadm-operator/, and must not pass through a symbolic link.
                          maxLength: 256
                          pattern: ^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$
                          type: string
                          x-kubernetes-validations:
                          - message: this path belongs to kubeadm or to the operator.
                              Choose another path under /etc/kubernetes
                            rule: '!self.matches(''^/etc/kubernetes/(manifests|tmp|kubeadm-operator|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf)(/|$)'')'
                          - message: this path belongs to kubeadm or to the operator.
                              Choose another path under /etc/kubernetes
                            rule: '!self.matches(''^/etc/kubernetes/pki((/etcd)?$|/(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)(/|$))'')'
                        secretKeyRef:
                          description: secretKeyRef takes the content from a Secret
                            in the operator's namespace.
                          properties:
                            key:
                              description: key is the key that holds the content.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            name:
                              description: name is the object's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - path
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of content, configMapKeyRef and secretKeyRef
                        rule: '(has(self.content) ? 1 : 0) + (has(self.configMapKeyRef)
                          ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - path
                    x-kubernetes-list-type: map
                  patches:
                    description: |-
                      patches change any other part of the Pod. They are applied last and in order, first the cluster's and then the node's.
                      Removing a patch restores the values that it replaced.
                    items:
                      description: Patch is a change to the static Pod.
                      properties:
                        patch:
                          description: patch is the patch, in YAML or JSON. Status
                            shows only its digest.
                          maxLength: 65536
                          minLength: 1
                          type: string
                        type:
                          default: strategic
                          description: type is the format of the patch.
                          enum:
                          - strategic
                          - merge
                          - json
                          type: string
                      required:
                      - patch
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  removeArgs:
                    description: |-
                      removeArgs names flags to remove from the command line, without leading dashes. Removing a flag is not the same as
                      giving it an empty value.
                    items:
                      maxLength: 128
                      pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                      type: string
                      x-kubernetes-validations:
                      - message: write the flag's name without the leading dashes
                        rule: '!self.startsWith(''-'')'
                      - message: write only the flag's name, without = and the value
                        rule: '!self.contains(''='')'
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: set
                  removeEnvs:
                    description: removeEnvs names environment variables to remove.
                    items:
                      maxLength: 256
                      pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                      type: string
                      x-kubernetes-validations:
                      - message: write only the variable's name, without = and the
                          value
                        rule: '!self.contains(''='')'
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: set
                  removeVolumes:
                    description: removeVolumes names hostPath volumes to remove.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  resources:
                    description: resources are the container's requests and limits.
                      They are merged with the earlier layers by resource name.
                    properties:
                      limits:
                        additionalProperties:
                          description: |-
                            Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                            stored in it.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: limits are the largest amounts that the container
                          may use.
                        maxProperties: 16
                        type: object
                      requests:
                        additionalProperties:
                          description: |-
                            Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                            stored in it.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: requests are the resources that the container
                          is guaranteed. A value of zero removes a request that kubeadm
                          sets.
                        maxProperties: 16
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: a name may not be in both extraArgs and removeArgs
                  rule: '!has(self.extraArgs) || !has(self.removeArgs) || self.extraArgs.all(x,
                    !(x.name in self.removeArgs))'
                - message: a name may not be in both extraEnvs and removeEnvs
                  rule: '!has(self.extraEnvs) || !has(self.removeEnvs) || self.extraEnvs.all(x,
                    !(x.name in self.removeEnvs))'
                - message: a name may not be in both extraVolumes and removeVolumes
                  rule: '!has(self.extraVolumes) || !has(self.removeVolumes) || self.extraVolumes.all(x,
                    !(x.name in self.removeVolumes))'
              controllerManager:
                description: controllerManager configures kube-controller-manager.
                properties:
                  extraArgs:
                    description: |-
                      extraArgs are command-line flags. A flag here replaces every value of the same flag from an earlier layer, which is
                      kubeadm's defaults or the ClusterConfiguration. A name may appear more than once, and its values keep their order.
                    items:
                      description: Arg is one command-line flag.
                      properties:
                        name:
                          description: name is the flag's name, without leading dashes
                            and without a value.
                          maxLength: 128
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write the flag's name without the leading dashes
                            rule: '!self.startsWith(''-'')'
                          - message: write only the flag's name here, and put the
                              part after = into the field value
                            rule: '!self.contains(''='')'
                        value:
                          description: value is the flag's value. It is required,
                            but may be "". $(NODE_IP) and $(NODE_NAME) are filled
                            in on each node.
                          maxLength: 32768
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .value
                        message: every flag needs a value. It may be an empty string
                        reason: FieldValueRequired
                        rule: has(self.value)
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  extraEnvs:
                    description: extraEnvs are environment variables. They are merged
                      with the earlier layers by name.
                    items:
                      description: EnvVar is one environment variable.
                      properties:
                        name:
                          description: name is the variable's name.
                          maxLength: 256
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write only the variable's name here, and put
                              the part after = into the field value
                            rule: '!self.contains(''='')'
                        value:
                          description: |-
                            value is the variable's value. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
                            Status shows only its digest.
                          maxLength: 32768
                          type: string
                        valueFrom:
                          description: valueFrom takes the value from the Pod itself.
                            A static pod cannot read Secrets or ConfigMaps.
                          properties:
                            fieldRef:
                              description: fieldRef reads a field of the Pod.
                              properties:
                                apiVersion:
                                  description: apiVersion is the API version that
                                    fieldPath refers to.
                                  enum:
                                  - v1
                                  type: string
                                fieldPath:
                                  description: fieldPath is the field, such as status.hostIP.
                                  maxLength: 512
                                  minLength: 1
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              description: resourceFieldRef reads a request or a limit.
                              properties:
                                containerName:
                                  description: containerName names the container whose
                                    resources are read. The default is the component's
                                    container.
                                  maxLength: 63
                                  type: string
                                divisor:
                                  description: divisor is the unit in which the value
                                    is given. The default is 1.
                                  maxLength: 32
                                  pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  description: resource names the request or limit
                                    to read, such as limits.memory.
                                  maxLength: 512
                                  minLength: 1
                                  type: string
                              required:
                              - resource
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of fieldRef and resourceFieldRef.
                              A static pod cannot read Secrets or ConfigMaps
                            rule: has(self.fieldRef) != has(self.resourceFieldRef)
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: value and valueFrom exclude each other. Set only
                          one of them
                        rule: '!has(self.valueFrom) || !has(self.value) || size(self.value)
                          == 0'
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  extraVolumes:
                    description: extraVolumes are paths on the node to mount into
                      the container. They are merged with the earlier layers by name.
                    items:
                      description: HostPathMount is a path on the node that is mounted
                        into the component's container.
                      properties:
                        hostPath:
                          description: hostPath is the absolute path on the node.
                          maxLength: 4096
                          pattern: ^/
                          type: string
                        mountPath:
                          description: mountPath is the absolute path in the container.
                          maxLength: 4096
                          pattern: ^/
                          type: string
                        name:
                          description: name is the volume's name. It replaces a volume
                            of that name from an earlier layer.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        pathType:
                          description: pathType is the type of file that the kubelet
                            expects at hostPath. By default the kubelet does not check
                            the type.
                          enum:
                          - ""
                          - DirectoryOrCreate
                          - Directory
                          - FileOrCreate
                          - File
                          - Socket
                          - CharDevice
                          - BlockDevice
                          type: string
                        readOnly:
                          description: readOnly mounts the volume read-only.
                          type: boolean
                      required:
                      - hostPath
                      - mountPath
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  files:
                    description: |-
                      files are written to the node before the component restarts. They are merged with the earlier layers by path. A file's
                      directory is mounted read-only, unless an existing mount already covers it. A file that you remove from this list
                      stays on the node.
                    items:
                      description: File is a file that the operator keeps on the node,
                        with mode 0600.
                      properties:
                        configMapKeyRef:
                          description: configMapKeyRef takes the content from a ConfigMap
                            in the operator's namespace.
                          properties:
                            key:
                              description: key is the key that holds the content.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            name:
                              description: name is the object's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        content:
                          description: content is the file's text. Status shows only
                            its digest.
                          maxLength: 262144
                          type: string
                        path:
                          description: |-
                            path is the file's path on the node, under /etc/kubernetes. It must not be one of kubeadm's own files, must not be in
                            manifests/, tmp/ or kubeadm-operator/, and must not pass through a symbolic link.
                          maxLength: 256
                          pattern: ^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$
                          type: string
                          x-kubernetes-validations:
                          - message: this path belongs to kubeadm or to the operator.
                              Choose another path under /etc/kubernetes
                            rule: '!self.matches(''^/etc/kubernetes/(manifests|tmp|kubeadm-operator|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf)(/|$)'')'
                          - message: this path belongs to kubeadm or to the operator.
                              Choose another path under /etc/kubernetes
                            rule: '!self.matches(''^/etc/kubernetes/pki((/etcd)?$|/(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)(/|$))'')'
                        secretKeyRef:
                          description: secretKeyRef takes the content from a Secret
                            in the operator's namespace.
                          properties:
                            key:
                              description: key is the key that holds the content.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            name:
                              description: name is the object's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - path
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of content, configMapKeyRef and secretKeyRef
                        rule: '(has(self.content) ? 1 : 0) + (has(self.configMapKeyRef)
                          ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - path
                    x-kubernetes-list-type: map
                  patches:
                    description: |-
                      patches change any other part of the Pod. They are applied last and in order, first the cluster's and then the node's.
                      Removing a patch restores the values that it replaced.
                    items:
                      description: Patch is a change to the static Pod.
                      properties:
                        patch:
                          description: patch is the patch, in YAML or JSON. Status
                            shows only its digest.
                          maxLength: 65536
                          minLength: 1
                          type: string
                        type:
                          default: strategic
                          description: type is the format of the patch.
                          enum:
                          - strategic
                          - merge
                          - json
                          type: string
                      required:
                      - patch
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  removeArgs:
                    description: |-
                      removeArgs names flags to remove from the command line, without leading dashes. Removing a flag is not the same as
                      giving it an empty value.
                    items:
                      maxLength: 128
                      pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                      type: string
                      x-kubernetes-validations:
                      - message: write the flag's name without the leading dashes
                        rule: '!self.startsWith(''-'')'
                      - message: write only the flag's name, without = and the value
                        rule: '!self.contains(''='')'
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: set
                  removeEnvs:
                    description: removeEnvs names environment variables to remove.
                    items:
                      maxLength: 256
                      pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                      type: string
                      x-kubernetes-validations:
                      - message: write only the variable's name, without = and the
                          value
                        rule: '!self.contains(''='')'
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: set
                  removeVolumes:
                    description: removeVolumes names hostPath volumes to remove.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  resources:
                    description: resources are the container's requests and limits.
                      They are merged with the earlier layers by resource name.
                    properties:
                      limits:
                        additionalProperties:
                          description: |-
                            Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                            stored in it.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: limits are the largest amounts that the container
                          may use.
                        maxProperties: 16
                        type: object
                      requests:
                        additionalProperties:
                          description: |-
                            Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                            stored in it.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: requests are the resources that the container
                          is guaranteed. A value of zero removes a request that kubeadm
                          sets.
                        maxProperties: 16
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: a name may not be in both extraArgs and removeArgs
                  rule: '!has(self.extraArgs) || !has(self.removeArgs) || self.extraArgs.all(x,
                    !(x.name in self.removeArgs))'
                - message: a name may not be in both extraEnvs and removeEnvs
                  rule: '!has(self.extraEnvs) || !has(self.removeEnvs) || self.extraEnvs.all(x,
                    !(x.name in self.removeEnvs))'
                - message: a name may not be in both extraVolumes and removeVolumes
                  rule: '!has(self.extraVolumes) || !has(self.removeVolumes) || self.extraVolumes.all(x,
                    !(x.name in self.removeVolumes))'
              etcd:
                description: etcd configures etcd.
                properties:
                  autoDefragment:
                    description: |-
                      autoDefragment makes the operator create a defragmentEtcd Operation when a member's database has much unused space. That
                      Operation keeps to spec.rollout.windows. The field can be set only in the ClusterConfiguration.
                    type: boolean
                  backup:
                    description: |-
                      backup says when etcd is backed up, and where the backups go. It can be set only in the ClusterConfiguration, and is not
                      offered for an external etcd.
                    properties:
                      keep:
                        description: |-
                          keep is how many backups to keep on each node, and how many in the S3 store. The default is 5. The backups that are
                          taken before an upgrade or a restore are counted separately.
                        format: int32
                        maximum: 200
                        minimum: 1
                        type: integer
                      recipients:
                        description: |-
                          recipients are age public keys. A backup that leaves its node, for S3 or in a download, is encrypted to all of them.
                          Keep the private keys outside the cluster.
                        items:
                          maxLength: 4096
                          type: string
                          x-kubernetes-validations:
                          - message: must be an age public key, which starts with
                              age1
                            messageExpression: 'self.startsWith(''AGE-SECRET-KEY-'')
                              ? ''this is a private key. Use the public key, which
                              age-keygen -y prints'' : '''''
                            rule: self.matches('^age1[0-9a-z]+$')
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      s3:
                        description: s3 is an S3-compatible store that gets an encrypted
                          copy of every backup.
                        properties:
                          bucket:
                            description: bucket is the name of a bucket that already
                              exists.
                            maxLength: 255
                            minLength: 1
                            type: string
                            x-kubernetes-validations:
                            - message: must be only the name of the bucket, without
                                s3:// and without a path
                              rule: self.matches('^[A-Za-z0-9._-]+$')
                          caConfigMap:
                            description: |-
                              caConfigMap names a ConfigMap in the operator's namespace with the PEM certificates of the CAs that the store's
                              certificate is checked against. If it is not set, the usual public CAs are used.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          credentialsSecret:
                            description: |-
                              credentialsSecret names a Secret in the operator's namespace with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY,
                              and optionally AWS_SESSION_TOKEN. No other credentials are ever used.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          endpoint:
                            description: endpoint is the store's address, such as
                              https://s3.example.org. The nodes connect to it with
                              their own DNS settings.
                            maxLength: 512
                            type: string
                            x-kubernetes-validations:
                            - message: must be https:// or http:// followed by a host
                                and nothing else, such as https://s3.example.org.
                                The bucket and the prefix have their own fields
                              rule: self.matches('^https?://[^/@?# ]+/?$')
                          prefix:
                            description: prefix is the directory in the bucket. Each
                              cluster gets its own directory below it, so clusters
                              can share a prefix.
                            maxLength: 512
                            type: string
                          region:
                            description: region is the bucket's region. If it is not
                              set, the store is asked for it.
                            maxLength: 64
                            type: string
                        required:
                        - bucket
                        - credentialsSecret
                        - endpoint
                        type: object
                      schedule:
                        description: |-
                          schedule says when to take a backup, in the format of a CronJob, such as "0 */6 * * *". If it is not set, backups are
                          taken only when you ask for one, and before an upgrade or a restore.
                        maxLength: 256
                        type: string
                        x-kubernetes-validations:
                        - message: must have five fields as in a CronJob, such as
                            "0 */6 * * *", or be a word such as @daily
                          rule: self.matches('^ *(@[a-z]+( +[0-9a-z.]+)?|([0-9A-Za-z*?,/-]+
                            +){4}[0-9A-Za-z*?,/-]+) *$')
                      timeZone:
                        description: timeZone names the time zone of the schedule,
                          such as Europe/Berlin. The default is UTC.
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a time zone, such as Europe/Berlin
                          rule: self == '' || self != 'Local' && self.matches('^[A-Za-z][A-Za-z0-9_+/-]*$')
                            && timestamp('2020-01-01T00:00:00Z').getHours(self) >=
                            0
                    type: object
                    x-kubernetes-validations:
                    - message: s3 needs recipients, because a backup holds every key
                        and Secret of the cluster and must be encrypted before it
                        leaves the node. Create a key pair with age-keygen, and list
                        its public key in recipients
                      rule: '!has(self.s3) || has(self.recipients) && size(self.recipients)
                        > 0'
                    - message: timeZone applies only to a schedule. Set schedule,
                        or remove timeZone
                      rule: '!has(self.timeZone) || has(self.schedule)'
                  local:
                    description: local configures the etcd members that run as static
                      pods. The operator never changes an external etcd.
                    properties:
                      extraArgs:
                        description: |-
                          extraArgs are command-line flags. A flag here replaces every value of the same flag from an earlier layer, which is
                          kubeadm's defaults or the ClusterConfiguration. A name may appear more than once, and its values keep their order.
                        items:
                          description: Arg is one command-line flag.
                          properties:
                            name:
                              description: name is the flag's name, without leading
                                dashes and without a value.
                              maxLength: 128
                              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write the flag's name without the leading
                                  dashes
                                rule: '!self.startsWith(''-'')'
                              - message: write only the flag's name here, and put
                                  the part after = into the field value
                                rule: '!self.contains(''='')'
                            value:
                              description: value is the flag's value. It is required,
                                but may be "". $(NODE_IP) and $(NODE_NAME) are filled
                                in on each node.
                              maxLength: 32768
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .value
                            message: every flag needs a value. It may be an empty
                              string
                            reason: FieldValueRequired
                            rule: has(self.value)
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      extraEnvs:
                        description: extraEnvs are environment variables. They are
                          merged with the earlier layers by name.
                        items:
                          description: EnvVar is one environment variable.
                          properties:
                            name:
                              description: name is the variable's name.
                              maxLength: 256
                              pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write only the variable's name here, and
                                  put the part after = into the field value
                                rule: '!self.contains(''='')'
                            value:
                              description: |-
                                value is the variable's value. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
                                Status shows only its digest.
                              maxLength: 32768
                              type: string
                            valueFrom:
                              description: valueFrom takes the value from the Pod
                                itself. A static pod cannot read Secrets or ConfigMaps.
                              properties:
                                fieldRef:
                                  description: fieldRef reads a field of the Pod.
                                  properties:
                                    apiVersion:
                                      description: apiVersion is the API version that
                                        fieldPath refers to.
                                      enum:
                                      - v1
                                      type: string
                                    fieldPath:
                                      description: fieldPath is the field, such as
                                        status.hostIP.
                                      maxLength: 512
                                      minLength: 1
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  description: resourceFieldRef reads a request or
                                    a limit.
                                  properties:
                                    containerName:
                                      description: containerName names the container
                                        whose resources are read. The default is the
                                        component's container.
                                      maxLength: 63
                                      type: string
                                    divisor:
                                      description: divisor is the unit in which the
                                        value is given. The default is 1.
                                      maxLength: 32
                                      pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: resource names the request or limit
                                        to read, such as limits.memory.
                                      maxLength: 512
                                      minLength: 1
                                      type: string
                                  required:
                                  - resource
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of fieldRef and resourceFieldRef.
                                  A static pod cannot read Secrets or ConfigMaps
                                rule: has(self.fieldRef) != has(self.resourceFieldRef)
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: value and valueFrom exclude each other. Set only
                              one of them
                            rule: '!has(self.valueFrom) || !has(self.value) || size(self.value)
                              == 0'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      extraVolumes:
                        description: extraVolumes are paths on the node to mount into
                          the container. They are merged with the earlier layers by
                          name.
                        items:
                          description: HostPathMount is a path on the node that is
                            mounted into the component's container.
                          properties:
                            hostPath:
                              description: hostPath is the absolute path on the node.
                              maxLength: 4096
                              pattern: ^/
                              type: string
                            mountPath:
                              description: mountPath is the absolute path in the container.
                              maxLength: 4096
                              pattern: ^/
                              type: string
                            name:
                              description: name is the volume's name. It replaces
                                a volume of that name from an earlier layer.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            pathType:
                              description: pathType is the type of file that the kubelet
                                expects at hostPath. By default the kubelet does not
                                check the type.
                              enum:
                              - ""
                              - DirectoryOrCreate
                              - Directory
                              - FileOrCreate
                              - File
                              - Socket
                              - CharDevice
                              - BlockDevice
                              type: string
                            readOnly:
                              description: readOnly mounts the volume read-only.
                              type: boolean
                          required:
                          - hostPath
                          - mountPath
                          - name
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      files:
                        description: |-
                          files are written to the node before the component restarts. They are merged with the earlier layers by path. A file's
                          directory is mounted read-only, unless an existing mount already covers it. A file that you remove from this list
                          stays on the node.
                        items:
                          description: File is a file that the operator keeps on the
                            node, with mode 0600.
                          properties:
                            configMapKeyRef:
                              description: configMapKeyRef takes the content from
                                a ConfigMap in the operator's namespace.
                              properties:
                                key:
                                  description: key is the key that holds the content.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            content:
                              description: content is the file's text. Status shows
                                only its digest.
                              maxLength: 262144
                              type: string
                            path:
                              description: |-
                                path is the file's path on the node, under /etc/kubernetes. It must not be one of kubeadm's own files, must not be in
                                manifests/, tmp/ or kubeadm-operator/, and must not pass through a symbolic link.
                              maxLength: 256
                              pattern: ^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$
                              type: string
                              x-kubernetes-validations:
                              - message: this path belongs to kubeadm or to the operator.
                                  Choose another path under /etc/kubernetes
                                rule: '!self.matches(''^/etc/kubernetes/(manifests|tmp|kubeadm-operator|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf)(/|$)'')'
                              - message: this path belongs to kubeadm or to the operator.
                                  Choose another path under /etc/kubernetes
                                rule: '!self.matches(''^/etc/kubernetes/pki((/etcd)?$|/(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)(/|$))'')'
                            secretKeyRef:
                              description: secretKeyRef takes the content from a Secret
                                in the operator's namespace.
                              properties:
                                key:
                                  description: key is the key that holds the content.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - path
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of content, configMapKeyRef and
                              secretKeyRef
                            rule: '(has(self.content) ? 1 : 0) + (has(self.configMapKeyRef)
                              ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - path
                        x-kubernetes-list-type: map
                      patches:
                        description: |-
                          patches change any other part of the Pod. They are applied last and in order, first the cluster's and then the node's.
                          Removing a patch restores the values that it replaced.
                        items:
                          description: Patch is a change to the static Pod.
                          properties:
                            patch:
                              description: patch is the patch, in YAML or JSON. Status
                                shows only its digest.
                              maxLength: 65536
                              minLength: 1
                              type: string
                            type:
                              default: strategic
                              description: type is the format of the patch.
                              enum:
                              - strategic
                              - merge
                              - json
                              type: string
                          required:
                          - patch
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      peerCertSANs:
                        description: peerCertSANs are names that must be in the certificate
                          that etcd shows to the other members.
                        items:
                          maxLength: 253
                          pattern: ^(\*\.)?([A-Za-z0-9.:-]|\$\(NODE_(IP|NAME)\))+$
                          type: string
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      removeArgs:
                        description: |-
                          removeArgs names flags to remove from the command line, without leading dashes. Removing a flag is not the same as
                          giving it an empty value.
                        items:
                          maxLength: 128
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write the flag's name without the leading dashes
                            rule: '!self.startsWith(''-'')'
                          - message: write only the flag's name, without = and the
                              value
                            rule: '!self.contains(''='')'
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: set
                      removeEnvs:
                        description: removeEnvs names environment variables to remove.
                        items:
                          maxLength: 256
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write only the variable's name, without = and
                              the value
                            rule: '!self.contains(''='')'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-type: set
                      removeVolumes:
                        description: removeVolumes names hostPath volumes to remove.
                        items:
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      resources:
                        description: resources are the container's requests and limits.
                          They are merged with the earlier layers by resource name.
                        properties:
                          limits:
                            additionalProperties:
                              description: |-
                                Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                stored in it.
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            description: limits are the largest amounts that the container
                              may use.
                            maxProperties: 16
                            type: object
                          requests:
                            additionalProperties:
                              description: |-
                                Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                stored in it.
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            description: requests are the resources that the container
                              is guaranteed. A value of zero removes a request that
                              kubeadm sets.
                            maxProperties: 16
                            type: object
                        type: object
                      serverCertSANs:
                        description: serverCertSANs are names that must be in the
                          certificate that etcd shows to its clients.
                        items:
                          maxLength: 253
                          pattern: ^(\*\.)?([A-Za-z0-9.:-]|\$\(NODE_(IP|NAME)\))+$
                          type: string
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-validations:
                    - message: a name may not be in both extraArgs and removeArgs
                      rule: '!has(self.extraArgs) || !has(self.removeArgs) || self.extraArgs.all(x,
                        !(x.name in self.removeArgs))'
                    - message: a name may not be in both extraEnvs and removeEnvs
                      rule: '!has(self.extraEnvs) || !has(self.removeEnvs) || self.extraEnvs.all(x,
                        !(x.name in self.removeEnvs))'
                    - message: a name may not be in both extraVolumes and removeVolumes
                      rule: '!has(self.extraVolumes) || !has(self.removeVolumes) ||
                        self.extraVolumes.all(x, !(x.name in self.removeVolumes))'
                type: object
              kubelet:
                description: kubelet configures the kubelets.
                properties:
                  allowRestart:
                    description: |-
                      allowRestart allows the operator to restart the kubelet, which takes a Job with hostPID. A change of config is not
                      applied until this is true.
                    type: boolean
                  approveServingCertificates:
                    description: |-
                      approveServingCertificates makes the operator approve a kubelet's request for a serving certificate, if the request has
                      only names and addresses of that kubelet's own Node. A kubelet makes such requests if config has serverTLSBootstrap.
                    type: boolean
                  config:
                    description: |-
                      config holds the fields of a KubeletConfiguration that you want to set, up to 32 KiB. Maps are merged by key, and
                      lists are replaced as a whole.
                    maxProperties: 256
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  upgrade:
                    description: upgrade says how the kubelet is upgraded to a new
                      version.
                    properties:
                      drain:
                        description: drain says how the node is drained before its
                          kubelet is upgraded.
                        properties:
                          deleteEmptyDirData:
                            description: |-
                              deleteEmptyDirData allows the drain to evict pods that have an emptyDir volume. The data in that volume is lost. If
                              this is false, such a pod makes the drain fail.
                            type: boolean
                          deleteUnmanagedPods:
                            description: |-
                              deleteUnmanagedPods allows the drain to evict pods that have no controller to recreate them. If this is false, such a
                              pod makes the drain fail.
                            type: boolean
                          timeout:
                            default: 10m
                            description: timeout is how long the drain may take before
                              it fails. Pods are never removed by force.
                            maxLength: 32
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration of at least 1s, such as
                                10m
                              messageExpression: 'self.matches(''[0-9] ?[dD]'') ?
                                ''days are not supported. Use hours, such as 24h for
                                1 day'' : '''''
                              rule: self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$')
                                && duration(self) >= duration('1s')
                        type: object
                      image:
                        description: |-
                          image names a container image that has the kubelet's binary on its PATH or at /kubelet. Leave out the tag, because the
                          operator uses the Kubernetes version as the tag.
                        maxLength: 512
                        pattern: ^([A-Za-z0-9.-]+(:[0-9]+)?/)?[a-z0-9]([a-z0-9._/-]*[a-z0-9])?$
                        type: string
                      method:
                        description: |-
                          method is Manual or Image. With Manual, the default, the upgrade waits for you to install the new kubelet. With Image,
                          a Job replaces the kubelet's binary. Image needs the fields image and allowRestart.
                        enum:
                        - Manual
                        - Image
                        type: string
                      path:
                        description: |-
                          path is the path of the kubelet's binary on the node. The default is the path of the running kubelet, or
                          /usr/bin/kubelet if that cannot be found.
                        maxLength: 256
                        pattern: ^(/[A-Za-z0-9_][A-Za-z0-9._-]*)+/kubelet$
                        type: string
                    type: object
                type: object
              paused:
                description: paused stops new changes from starting on this node.
                  Changes on the other nodes continue.
                type: boolean
              proxy:
                description: proxy configures kube-proxy.
                properties:
                  config:
                    description: |-
                      config holds the fields of a KubeProxyConfiguration that you want to set, up to 32 KiB. Maps are merged by key, and
                      lists are replaced as a whole. A field in a NodeConfiguration overrides the cluster's value, and needs the mode
                      StaticPod.
                    maxProperties: 256
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  mode:
                    description: |-
                      mode is DaemonSet, the default, or StaticPod. StaticPod runs kube-proxy on each node at the version of that node's
                      kubelet. This field can only be set in the ClusterConfiguration.
                    enum:
                    - DaemonSet
                    - StaticPod
                    type: string
                type: object
              scheduler:
                description: scheduler configures kube-scheduler.
                properties:
                  extraArgs:
                    description: |-
                      extraArgs are command-line flags. A flag here replaces every value of the same flag from an earlier layer, which is
                      kubeadm's defaults or the ClusterConfiguration. A name may appear more than once, and its values keep their order.
                    items:
                      description: Arg is one command-line flag.
                      properties:
                        name:
                          description: name is the flag's name, without leading dashes
                            and without a value.
                          maxLength: 128
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write the flag's name without the leading dashes
                            rule: '!self.startsWith(''-'')'
                          - message: write only the flag's name here, and put the
                              part after = into the field value
                            rule: '!self.contains(''='')'
                        value:
                          description: value is the flag's value. It is required,
                            but may be "". $(NODE_IP) and $(NODE_NAME) are filled
                            in on each node.
                          maxLength: 32768
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .value
                        message: every flag needs a value. It may be an empty string
                        reason: FieldValueRequired
                        rule: has(self.value)
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  extraEnvs:
                    description: extraEnvs are environment variables. They are merged
                      with the earlier layers by name.
                    items:
                      description: EnvVar is one environment variable.
                      properties:
                        name:
                          description: name is the variable's name.
                          maxLength: 256
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write only the variable's name here, and put
                              the part after = into the field value
                            rule: '!self.contains(''='')'
                        value:
                          description: |-
                            value is the variable's value. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
                            Status shows only its digest.
                          maxLength: 32768
                          type: string
                        valueFrom:
                          description: valueFrom takes the value from the Pod itself.
                            A static pod cannot read Secrets or ConfigMaps.
                          properties:
                            fieldRef:
                              description: fieldRef reads a field of the Pod.
                              properties:
                                apiVersion:
                                  description: apiVersion is the API version that
                                    fieldPath refers to.
                                  enum:
                                  - v1
                                  type: string
                                fieldPath:
                                  description: fieldPath is the field, such as status.hostIP.
                                  maxLength: 512
                                  minLength: 1
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              description: resourceFieldRef reads a request or a limit.
                              properties:
                                containerName:
                                  description: containerName names the container whose
                                    resources are read. The default is the component's
                                    container.
                                  maxLength: 63
                                  type: string
                                divisor:
                                  description: divisor is the unit in which the value
                                    is given. The default is 1.
                                  maxLength: 32
                                  pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                resource:
                                  description: resource names the request or limit
                                    to read, such as limits.memory.
                                  maxLength: 512
                                  minLength: 1
                                  type: string
                              required:
                              - resource
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of fieldRef and resourceFieldRef.
                              A static pod cannot read Secrets or ConfigMaps
                            rule: has(self.fieldRef) != has(self.resourceFieldRef)
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: value and valueFrom exclude each other. Set only
                          one of them
                        rule: '!has(self.valueFrom) || !has(self.value) || size(self.value)
                          == 0'
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  extraVolumes:
                    description: extraVolumes are paths on the node to mount into
                      the container. They are merged with the earlier layers by name.
                    items:
                      description: HostPathMount is a path on the node that is mounted
                        into the component's container.
                      properties:
                        hostPath:
                          description: hostPath is the absolute path on the node.
                          maxLength: 4096
                          pattern: ^/
                          type: string
                        mountPath:
                          description: mountPath is the absolute path in the container.
                          maxLength: 4096
                          pattern: ^/
                          type: string
                        name:
                          description: name is the volume's name. It replaces a volume
                            of that name from an earlier layer.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        pathType:
                          description: pathType is the type of file that the kubelet
                            expects at hostPath. By default the kubelet does not check
                            the type.
                          enum:
                          - ""
                          - DirectoryOrCreate
                          - Directory
                          - FileOrCreate
                          - File
                          - Socket
                          - CharDevice
                          - BlockDevice
                          type: string
                        readOnly:
                          description: readOnly mounts the volume read-only.
                          type: boolean
                      required:
                      - hostPath
                      - mountPath
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  files:
                    description: |-
                      files are written to the node before the component restarts. They are merged with the earlier layers by path. A file's
                      directory is mounted read-only, unless an existing mount already covers it. A file that you remove from this list
                      stays on the node.
                    items:
                      description: File is a file that the operator keeps on the node,
                        with mode 0600.
                      properties:
                        configMapKeyRef:
                          description: configMapKeyRef takes the content from a ConfigMap
                            in the operator's namespace.
                          properties:
                            key:
                              description: key is the key that holds the content.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            name:
                              description: name is the object's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        content:
                          description: content is the file's text. Status shows only
                            its digest.
                          maxLength: 262144
                          type: string
                        path:
                          description: |-
                            path is the file's path on the node, under /etc/kubernetes. It must not be one of kubeadm's own files, must not be in
                            manifests/, tmp/ or kubeadm-operator/, and must not pass through a symbolic link.
                          maxLength: 256
                          pattern: ^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$
                          type: string
                          x-kubernetes-validations:
                          - message: this path belongs to kubeadm or to the operator.
                              Choose another path under /etc/kubernetes
                            rule: '!self.matches(''^/etc/kubernetes/(manifests|tmp|kubeadm-operator|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf)(/|$)'')'
                          - message: this path belongs to kubeadm or to the operator.
                              Choose another path under /etc/kubernetes
                            rule: '!self.matches(''^/etc/kubernetes/pki((/etcd)?$|/(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)(/|$))'')'
                        secretKeyRef:
                          description: secretKeyRef takes the content from a Secret
                            in the operator's namespace.
                          properties:
                            key:
                              description: key is the key that holds the content.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            name:
                              description: name is the object's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - path
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of content, configMapKeyRef and secretKeyRef
                        rule: '(has(self.content) ? 1 : 0) + (has(self.configMapKeyRef)
                          ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - path
                    x-kubernetes-list-type: map
                  patches:
                    description: |-
                      patches change any other part of the Pod. They are applied last and in order, first the cluster's and then the node's.
                      Removing a patch restores the values that it replaced.
                    items:
                      description: Patch is a change to the static Pod.
                      properties:
                        patch:
                          description: patch is the patch, in YAML or JSON. Status
                            shows only its digest.
                          maxLength: 65536
                          minLength: 1
                          type: string
                        type:
                          default: strategic
                          description: type is the format of the patch.
                          enum:
                          - strategic
                          - merge
                          - json
                          type: string
                      required:
                      - patch
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  removeArgs:
                    description: |-
                      removeArgs names flags to remove from the command line, without leading dashes. Removing a flag is not the same as
                      giving it an empty value.
                    items:
                      maxLength: 128
                      pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                      type: string
                      x-kubernetes-validations:
                      - message: write the flag's name without the leading dashes
                        rule: '!self.startsWith(''-'')'
                      - message: write only the flag's name, without = and the value
                        rule: '!self.contains(''='')'
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: set
                  removeEnvs:
                    description: removeEnvs names environment variables to remove.
                    items:
                      maxLength: 256
                      pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                      type: string
                      x-kubernetes-validations:
                      - message: write only the variable's name, without = and the
                          value
                        rule: '!self.contains(''='')'
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: set
                  removeVolumes:
                    description: removeVolumes names hostPath volumes to remove.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  resources:
                    description: resources are the container's requests and limits.
                      They are merged with the earlier layers by resource name.
                    properties:
                      limits:
                        additionalProperties:
                          description: |-
                            Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                            stored in it.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: limits are the largest amounts that the container
                          may use.
                        maxProperties: 16
                        type: object
                      requests:
                        additionalProperties:
                          description: |-
                            Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                            stored in it.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: requests are the resources that the container
                          is guaranteed. A value of zero removes a request that kubeadm
                          sets.
                        maxProperties: 16
                        type: object
                    type: object
                type: object
                x-kubernetes-validations:
                - message: a name may not be in both extraArgs and removeArgs
                  rule: '!has(self.extraArgs) || !has(self.removeArgs) || self.extraArgs.all(x,
                    !(x.name in self.removeArgs))'
                - message: a name may not be in both extraEnvs and removeEnvs
                  rule: '!has(self.extraEnvs) || !has(self.removeEnvs) || self.extraEnvs.all(x,
                    !(x.name in self.removeEnvs))'
                - message: a name may not be in both extraVolumes and removeVolumes
                  rule: '!has(self.extraVolumes) || !has(self.removeVolumes) || self.extraVolumes.all(x,
                    !(x.name in self.removeVolumes))'
            type: object
            x-kubernetes-validations:
            - message: proxy.mode applies to the whole cluster. Set it in the ClusterConfiguration
              rule: '!has(self.proxy) || !has(self.proxy.mode)'
            - message: etcd.backup applies to the whole cluster. Set it in the ClusterConfiguration
              rule: '!has(self.etcd) || !has(self.etcd.backup)'
            - message: etcd.autoDefragment applies to the whole cluster. Set it in
                the ClusterConfiguration
              rule: '!has(self.etcd) || !has(self.etcd.autoDefragment)'
          status:
            default:
              observedGeneration: 0
            description: status shows what is running on the node now.
            properties:
              certificates:
                description: |-
                  certificates lists kubeadm's certificates as the last inspection found them. It includes the CAs and the certificates
                  in kubeconfig files.
                items:
                  description: CertificateStatus describes one certificate on a node.
                  properties:
                    authority:
                      description: authority is true for a certificate authority (CA).
                        A renewal does not cover a CA, which has to be extended instead.
                      type: boolean
                    expires:
                      description: expires is when the certificate expires. It is
                        absent if the certificate could not be read.
                      format: date-time
                      type: string
                    message:
                      description: message says why the certificate was not checked,
                        or why a renewal would skip it.
                      maxLength: 1024
                      type: string
                    name:
                      description: name is the certificate's name. For kubeadm's certificates,
                        it is the one that `kubeadm certs check-expiration` shows.
                      maxLength: 63
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              components:
                description: components has one entry for each static pod.
                items:
                  description: ComponentStatus describes one static pod.
                  properties:
                    appliedRevision:
                      description: appliedRevision is the last revision that the operator
                        found in the manifest.
                      maxLength: 64
                      type: string
                    args:
                      description: args is the whole command line that the specs ask
                        for, with the origin of each flag.
                      items:
                        description: EffectiveArg is one flag of a component's command
                          line.
                        properties:
                          name:
                            description: name is the flag's name.
                            maxLength: 1024
                            type: string
                          origin:
                            description: |-
                              origin says where the flag comes from. Default is for kubeadm's own flags, including those that hold facts about the
                              node. Cluster is the ClusterConfiguration, and Node is the NodeConfiguration.
                            enum:
                            - Default
                            - Cluster
                            - Pool
                            - Node
                            type: string
                          value:
                            description: value is the flag's value on this node, shortened
                              to at most 1024 bytes.
                            maxLength: 1024
                            type: string
                        required:
                        - name
                        - origin
                        - value
                        type: object
                      maxItems: 512
                      type: array
                      x-kubernetes-list-type: atomic
                    change:
                      description: change identifies the pending change. Use this
                        value in spec.rollout.approvals and spec.rollout.allowUnsafe.
                      maxLength: 64
                      type: string
                    desiredRevision:
                      description: desiredRevision is the digest of the settings that
                        the specs ask for. Nodes with the same settings have the same
                        revision.
                      maxLength: 64
                      type: string
                    drift:
                      description: drift lists the differences between the manifest
                        and the specs.
                      items:
                        description: Drift is one difference between a file on a node
                          and the specs.
                        properties:
                          actual:
                            description: actual is the value on the node. It is absent
                              if the node does not have the field.
                            maxLength: 1024
                            type: string
                          desired:
                            description: desired is the value that the specs ask for.
                              It is absent if the field should be removed.
                            maxLength: 1024
                            type: string
                          field:
                            description: field is what differs, such as --v, env[GOGC]
                              or volume[audit].
                            maxLength: 1024
                            type: string
                        required:
                        - field
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: atomic
                    image:
                      description: image is the image in the manifest.
                      maxLength: 1024
                      type: string
                    lastAttempt:
                      description: lastAttempt describes the latest write, which may
                        still be in progress.
                      properties:
                        checks:
                          description: checks holds the results of the cluster checks.
                            It is absent if this write has no checks, or ended before
                            they ran.
                          properties:
                            failed:
                              description: failed lists the checks that passed before
                                the change and failed after it.
                              items:
                                description: CheckNote says why a cluster check has
                                  not passed.
                                properties:
                                  message:
                                    description: message says why the check did not
                                      pass. It is absent if it did not fit into the
                                      result of the writer Job.
                                    maxLength: 1024
                                    type: string
                                  name:
                                    description: name is the check's name.
                                    maxLength: 63
                                    type: string
                                required:
                                - name
                                type: object
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: atomic
                            failedBefore:
                              description: failedBefore lists the checks that fail
                                now but did not pass before the change either. They
                                do not cause a rollback.
                              items:
                                description: CheckNote says why a cluster check has
                                  not passed.
                                properties:
                                  message:
                                    description: message says why the check did not
                                      pass. It is absent if it did not fit into the
                                      result of the writer Job.
                                    maxLength: 1024
                                    type: string
                                  name:
                                    description: name is the check's name.
                                    maxLength: 63
                                    type: string
                                required:
                                - name
                                type: object
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: atomic
                            noVerdict:
                              description: |-
                                noVerdict lists the checks that passed before the change, but whose result did not arrive in time after it. The change
                                is then rolled back and tried again.
                              items:
                                description: CheckNote says why a cluster check has
                                  not passed.
                                properties:
                                  message:
                                    description: message says why the check did not
                                      pass. It is absent if it did not fit into the
                                      result of the writer Job.
                                    maxLength: 1024
                                    type: string
                                  name:
                                    description: name is the check's name.
                                    maxLength: 63
                                    type: string
                                required:
                                - name
                                type: object
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: atomic
                            notChecked:
                              description: |-
                                notChecked lists the checks that could not be run or could only be run in part, and the checks that
                                spec.rollout.allowUnsafe waives.
                              items:
                                description: CheckNote says why a cluster check has
                                  not passed.
                                properties:
                                  message:
                                    description: message says why the check did not
                                      pass. It is absent if it did not fit into the
                                      result of the writer Job.
                                    maxLength: 1024
                                    type: string
                                  name:
                                    description: name is the check's name.
                                    maxLength: 63
                                    type: string
                                required:
                                - name
                                type: object
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: atomic
                            passed:
                              description: passed names the checks that passed after
                                the change.
                              items:
                                maxLength: 63
                                type: string
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                        completionTime:
                          description: completionTime is when the result arrived.
                          format: date-time
                          type: string
                        job:
                          description: |-
                            job names the writer Job in the operator's namespace. The Job is deleted once its result is stored here. A change of
                            the kube-proxy DaemonSet has no Job.
                          maxLength: 63
                          type: string
                        message:
                          description: message says what was changed, or why the change
                            failed. It quotes the component's own error if there is
                            one.
                          maxLength: 4096
                          type: string
                        missedVerdicts:
                          description: |-
                            missedVerdicts counts how many times in a row this revision was rolled back because a check result did not arrive.
                            After the third time, the rollout stops.
                          format: int32
                          type: integer
                        number:
                          description: number counts the writes to this component
                            on this node.
                          format: int64
                          type: integer
                        outcome:
                          description: outcome says how the write ended. It is empty
                            while the Job is running.
                          enum:
                          - Applied
                          - Unchanged
                          - Stale
                          - Held
                          - Refused
                          - RolledBack
                          - Failed
                          - Unknown
                          type: string
                        purpose:
                          description: purpose says why the write was made. It is
                            absent if an earlier release of the operator started the
                            write.
                          enum:
                          - Change
                          - Rollback
                          - Renewal
                          type: string
                        retry:
                          description: retry is the value of spec.rollout.retry when
                            this attempt started.
                          maxLength: 256
                          type: string
                        revision:
                          description: revision is the revision that this attempt
                            tried to write.
                          maxLength: 64
                          type: string
                        startTime:
                          description: startTime is when the manager decided to start
                            the write.
                          format: date-time
                          type: string
                        superseded:
                          description: superseded is true if this attempt failed but
                            no longer stops the rollout, for example because the spec
                            has changed since.
                          type: boolean
                      required:
                      - job
                      - number
                      - revision
                      - startTime
                      type: object
                    lastRehearsal:
                      description: lastRehearsal describes the latest rehearsal. A
                        rehearsal is a test run with the new settings, before they
                        are written.
                      properties:
                        message:
                          description: message says how much was checked, or why the
                            rehearsal failed.
                          maxLength: 4096
                          type: string
                        passed:
                          description: passed is false if the rehearsal failed, in
                            which case the change is refused.
                          type: boolean
                        revision:
                          description: revision is the revision that was rehearsed.
                          maxLength: 64
                          type: string
                      required:
                      - message
                      - passed
                      - revision
                      type: object
                    name:
                      description: name is the static pod's name.
                      enum:
                      - etcd
                      - kube-apiserver
                      - kube-controller-manager
                      - kube-scheduler
                      type: string
                    onProbation:
                      description: |-
                        onProbation is true while the operator is still watching whether the applied revision works. Until then, the revision
                        may be rolled back.
                      type: boolean
                    trialDeadline:
                      description: trialDeadline is when this node rolls the applied
                        revision back, unless you confirm it with spec.rollout.confirmed.
                      format: date-time
                      type: string
                    warnings:
                      description: warnings say what may not work as you expect with
                        these settings. A warning does not stop a change.
                      items:
                        maxLength: 1024
                        type: string
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - name
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              conditions:
                description: conditions are Ready, Progressing, Degraded, Stalled
                  and InSync.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              effective:
                description: |-
                  effective shows the cluster's settings merged with those of this node and its pools. The values of environment variables, the
                  content of inline files and patches are shown as digests.
                properties:
                  apiServer:
                    description: apiServer configures kube-apiserver.
                    properties:
                      certSANs:
                        description: |-
                          certSANs are names that the API server's serving certificate must have. The operator adds missing names and never
                          removes a name.
                        items:
                          maxLength: 253
                          pattern: ^(\*\.)?([A-Za-z0-9.:-]|\$\(NODE_(IP|NAME)\))+$
                          type: string
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      extraArgs:
                        description: |-
                          extraArgs are command-line flags. A flag here replaces every value of the same flag from an earlier layer, which is
                          kubeadm's defaults or the ClusterConfiguration. A name may appear more than once, and its values keep their order.
                        items:
                          description: Arg is one command-line flag.
                          properties:
                            name:
                              description: name is the flag's name, without leading
                                dashes and without a value.
                              maxLength: 128
                              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write the flag's name without the leading
                                  dashes
                                rule: '!self.startsWith(''-'')'
                              - message: write only the flag's name here, and put
                                  the part after = into the field value
                                rule: '!self.contains(''='')'
                            value:
                              description: value is the flag's value. It is required,
                                but may be "". $(NODE_IP) and $(NODE_NAME) are filled
                                in on each node.
                              maxLength: 32768
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .value
                            message: every flag needs a value. It may be an empty
                              string
                            reason: FieldValueRequired
                            rule: has(self.value)
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      extraEnvs:
                        description: extraEnvs are environment variables. They are
                          merged with the earlier layers by name.
                        items:
                          description: EnvVar is one environment variable.
                          properties:
                            name:
                              description: name is the variable's name.
                              maxLength: 256
                              pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write only the variable's name here, and
                                  put the part after = into the field value
                                rule: '!self.contains(''='')'
                            value:
                              description: |-
                                value is the variable's value. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
                                Status shows only its digest.
                              maxLength: 32768
                              type: string
                            valueFrom:
                              description: valueFrom takes the value from the Pod
                                itself. A static pod cannot read Secrets or ConfigMaps.
                              properties:
                                fieldRef:
                                  description: fieldRef reads a field of the Pod.
                                  properties:
                                    apiVersion:
                                      description: apiVersion is the API version that
                                        fieldPath refers to.
                                      enum:
                                      - v1
                                      type: string
                                    fieldPath:
                                      description: fieldPath is the field, such as
                                        status.hostIP.
                                      maxLength: 512
                                      minLength: 1
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  description: resourceFieldRef reads a request or
                                    a limit.
                                  properties:
                                    containerName:
                                      description: containerName names the container
                                        whose resources are read. The default is the
                                        component's container.
                                      maxLength: 63
                                      type: string
                                    divisor:
                                      description: divisor is the unit in which the
                                        value is given. The default is 1.
                                      maxLength: 32
                                      pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: resource names the request or limit
                                        to read, such as limits.memory.
                                      maxLength: 512
                                      minLength: 1
                                      type: string
                                  required:
                                  - resource
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of fieldRef and resourceFieldRef.
                                  A static pod cannot read Secrets or ConfigMaps
                                rule: has(self.fieldRef) != has(self.resourceFieldRef)
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: value and valueFrom exclude each other. Set only
                              one of them
                            rule: '!has(self.valueFrom) || !has(self.value) || size(self.value)
                              == 0'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      extraVolumes:
                        description: extraVolumes are paths on the node to mount into
                          the container. They are merged with the earlier layers by
                          name.
                        items:
                          description: HostPathMount is a path on the node that is
                            mounted into the component's container.
                          properties:
                            hostPath:
                              description: hostPath is the absolute path on the node.
                              maxLength: 4096
                              pattern: ^/
                              type: string
                            mountPath:
                              description: mountPath is the absolute path in the container.
                              maxLength: 4096
                              pattern: ^/
                              type: string
                            name:
                              description: name is the volume's name. It replaces
                                a volume of that name from an earlier layer.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            pathType:
                              description: pathType is the type of file that the kubelet
                                expects at hostPath. By default the kubelet does not
                                check the type.
                              enum:
                              - ""
                              - DirectoryOrCreate
                              - Directory
                              - FileOrCreate
                              - File
                              - Socket
                              - CharDevice
                              - BlockDevice
                              type: string
                            readOnly:
                              description: readOnly mounts the volume read-only.
                              type: boolean
                          required:
                          - hostPath
                          - mountPath
                          - name
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      files:
                        description: |-
                          files are written to the node before the component restarts. They are merged with the earlier layers by path. A file's
                          directory is mounted read-only, unless an existing mount already covers it. A file that you remove from this list
                          stays on the node.
                        items:
                          description: File is a file that the operator keeps on the
                            node, with mode 0600.
                          properties:
                            configMapKeyRef:
                              description: configMapKeyRef takes the content from
                                a ConfigMap in the operator's namespace.
                              properties:
                                key:
                                  description: key is the key that holds the content.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            content:
                              description: content is the file's text. Status shows
                                only its digest.
                              maxLength: 262144
                              type: string
                            path:
                              description: |-
                                path is the file's path on the node, under /etc/kubernetes. It must not be one of kubeadm's own files, must not be in
                                manifests/, tmp/ or kubeadm-operator/, and must not pass through a symbolic link.
                              maxLength: 256
                              pattern: ^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$
                              type: string
                              x-kubernetes-validations:
                              - message: this path belongs to kubeadm or to the operator.
                                  Choose another path under /etc/kubernetes
                                rule: '!self.matches(''^/etc/kubernetes/(manifests|tmp|kubeadm-operator|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf)(/|$)'')'
                              - message: this path belongs to kubeadm or to the operator.
                                  Choose another path under /etc/kubernetes
                                rule: '!self.matches(''^/etc/kubernetes/pki((/etcd)?$|/(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)(/|$))'')'
                            secretKeyRef:
                              description: secretKeyRef takes the content from a Secret
                                in the operator's namespace.
                              properties:
                                key:
                                  description: key is the key that holds the content.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - path
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of content, configMapKeyRef and
                              secretKeyRef
                            rule: '(has(self.content) ? 1 : 0) + (has(self.configMapKeyRef)
                              ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - path
                        x-kubernetes-list-type: map
                      patches:
                        description: |-
                          patches change any other part of the Pod. They are applied last and in order, first the cluster's and then the node's.
                          Removing a patch restores the values that it replaced.
                        items:
                          description: Patch is a change to the static Pod.
                          properties:
                            patch:
                              description: patch is the patch, in YAML or JSON. Status
                                shows only its digest.
                              maxLength: 65536
                              minLength: 1
                              type: string
                            type:
                              default: strategic
                              description: type is the format of the patch.
                              enum:
                              - strategic
                              - merge
                              - json
                              type: string
                          required:
                          - patch
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      removeArgs:
                        description: |-
                          removeArgs names flags to remove from the command line, without leading dashes. Removing a flag is not the same as
                          giving it an empty value.
                        items:
                          maxLength: 128
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write the flag's name without the leading dashes
                            rule: '!self.startsWith(''-'')'
                          - message: write only the flag's name, without = and the
                              value
                            rule: '!self.contains(''='')'
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: set
                      removeEnvs:
                        description: removeEnvs names environment variables to remove.
                        items:
                          maxLength: 256
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write only the variable's name, without = and
                              the value
                            rule: '!self.contains(''='')'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-type: set
                      removeVolumes:
                        description: removeVolumes names hostPath volumes to remove.
                        items:
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      resources:
                        description: resources are the container's requests and limits.
                          They are merged with the earlier layers by resource name.
                        properties:
                          limits:
                            additionalProperties:
                              description: |-
                                Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                stored in it.
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            description: limits are the largest amounts that the container
                              may use.
                            maxProperties: 16
                            type: object
                          requests:
                            additionalProperties:
                              description: |-
                                Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                stored in it.
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            description: requests are the resources that the container
                              is guaranteed. A value of zero removes a request that
                              kubeadm sets.
                            maxProperties: 16
                            type: object
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: a name may not be in both extraArgs and removeArgs
                      rule: '!has(self.extraArgs) || !has(self.removeArgs) || self.extraArgs.all(x,
                        !(x.name in self.removeArgs))'
                    - message: a name may not be in both extraEnvs and removeEnvs
                      rule: '!has(self.extraEnvs) || !has(self.removeEnvs) || self.extraEnvs.all(x,
                        !(x.name in self.removeEnvs))'
                    - message: a name may not be in both extraVolumes and removeVolumes
                      rule: '!has(self.extraVolumes) || !has(self.removeVolumes) ||
                        self.extraVolumes.all(x, !(x.name in self.removeVolumes))'
                  controllerManager:
                    description: controllerManager configures kube-controller-manager.
                    properties:
                      extraArgs:
                        description: |-
                          extraArgs are command-line flags. A flag here replaces every value of the same flag from an earlier layer, which is
                          kubeadm's defaults or the ClusterConfiguration. A name may appear more than once, and its values keep their order.
                        items:
                          description: Arg is one command-line flag.
                          properties:
                            name:
                              description: name is the flag's name, without leading
                                dashes and without a value.
                              maxLength: 128
                              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write the flag's name without the leading
                                  dashes
                                rule: '!self.startsWith(''-'')'
                              - message: write only the flag's name here, and put
                                  the part after = into the field value
                                rule: '!self.contains(''='')'
                            value:
                              description: value is the flag's value. It is required,
                                but may be "". $(NODE_IP) and $(NODE_NAME) are filled
                                in on each node.
                              maxLength: 32768
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .value
                            message: every flag needs a value. It may be an empty
                              string
                            reason: FieldValueRequired
                            rule: has(self.value)
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      extraEnvs:
                        description: extraEnvs are environment variables. They are
                          merged with the earlier layers by name.
                        items:
                          description: EnvVar is one environment variable.
                          properties:
                            name:
                              description: name is the variable's name.
                              maxLength: 256
                              pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write only the variable's name here, and
                                  put the part after = into the field value
                                rule: '!self.contains(''='')'
                            value:
                              description: |-
                                value is the variable's value. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
                                Status shows only its digest.
                              maxLength: 32768
                              type: string
                            valueFrom:
                              description: valueFrom takes the value from the Pod
                                itself. A static pod cannot read Secrets or ConfigMaps.
                              properties:
                                fieldRef:
                                  description: fieldRef reads a field of the Pod.
                                  properties:
                                    apiVersion:
                                      description: apiVersion is the API version that
                                        fieldPath refers to.
                                      enum:
                                      - v1
                                      type: string
                                    fieldPath:
                                      description: fieldPath is the field, such as
                                        status.hostIP.
                                      maxLength: 512
                                      minLength: 1
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  description: resourceFieldRef reads a request or
                                    a limit.
                                  properties:
                                    containerName:
                                      description: containerName names the container
                                        whose resources are read. The default is the
                                        component's container.
                                      maxLength: 63
                                      type: string
                                    divisor:
                                      description: divisor is the unit in which the
                                        value is given. The default is 1.
                                      maxLength: 32
                                      pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: resource names the request or limit
                                        to read, such as limits.memory.
                                      maxLength: 512
                                      minLength: 1
                                      type: string
                                  required:
                                  - resource
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of fieldRef and resourceFieldRef.
                                  A static pod cannot read Secrets or ConfigMaps
                                rule: has(self.fieldRef) != has(self.resourceFieldRef)
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: value and valueFrom exclude each other. Set only
                              one of them
                            rule: '!has(self.valueFrom) || !has(self.value) || size(self.value)
                              == 0'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      extraVolumes:
                        description: extraVolumes are paths on the node to mount into
                          the container. They are merged with the earlier layers by
                          name.
                        items:
                          description: HostPathMount is a path on the node that is
                            mounted into the component's container.
                          properties:
                            hostPath:
                              description: hostPath is the absolute path on the node.
                              maxLength: 4096
                              pattern: ^/
                              type: string
                            mountPath:
                              description: mountPath is the absolute path in the container.
                              maxLength: 4096
                              pattern: ^/
                              type: string
                            name:
                              description: name is the volume's name. It replaces
                                a volume of that name from an earlier layer.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            pathType:
                              description: pathType is the type of file that the kubelet
                                expects at hostPath. By default the kubelet does not
                                check the type.
                              enum:
                              - ""
                              - DirectoryOrCreate
                              - Directory
                              - FileOrCreate
                              - File
                              - Socket
                              - CharDevice
                              - BlockDevice
                              type: string
                            readOnly:
                              description: readOnly mounts the volume read-only.
                              type: boolean
                          required:
                          - hostPath
                          - mountPath
                          - name
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      files:
                        description: |-
                          files are written to the node before the component restarts. They are merged with the earlier layers by path. A file's
                          directory is mounted read-only, unless an existing mount already covers it. A file that you remove from this list
                          stays on the node.
                        items:
                          description: File is a file that the operator keeps on the
                            node, with mode 0600.
                          properties:
                            configMapKeyRef:
                              description: configMapKeyRef takes the content from
                                a ConfigMap in the operator's namespace.
                              properties:
                                key:
                                  description: key is the key that holds the content.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            content:
                              description: content is the file's text. Status shows
                                only its digest.
                              maxLength: 262144
                              type: string
                            path:
                              description: |-
                                path is the file's path on the node, under /etc/kubernetes. It must not be one of kubeadm's own files, must not be in
                                manifests/, tmp/ or kubeadm-operator/, and must not pass through a symbolic link.
                              maxLength: 256
                              pattern: ^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$
                              type: string
                              x-kubernetes-validations:
                              - message: this path belongs to kubeadm or to the operator.
                                  Choose another path under /etc/kubernetes
                                rule: '!self.matches(''^/etc/kubernetes/(manifests|tmp|kubeadm-operator|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf)(/|$)'')'
                              - message: this path belongs to kubeadm or to the operator.
                                  Choose another path under /etc/kubernetes
                                rule: '!self.matches(''^/etc/kubernetes/pki((/etcd)?$|/(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)(/|$))'')'
                            secretKeyRef:
                              description: secretKeyRef takes the content from a Secret
                                in the operator's namespace.
                              properties:
                                key:
                                  description: key is the key that holds the content.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - path
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of content, configMapKeyRef and
                              secretKeyRef
                            rule: '(has(self.content) ? 1 : 0) + (has(self.configMapKeyRef)
                              ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - path
                        x-kubernetes-list-type: map
                      patches:
                        description: |-
                          patches change any other part of the Pod. They are applied last and in order, first the cluster's and then the node's.
                          Removing a patch restores the values that it replaced.
                        items:
                          description: Patch is a change to the static Pod.
                          properties:
                            patch:
                              description: patch is the patch, in YAML or JSON. Status
                                shows only its digest.
                              maxLength: 65536
                              minLength: 1
                              type: string
                            type:
                              default: strategic
                              description: type is the format of the patch.
                              enum:
                              - strategic
                              - merge
                              - json
                              type: string
                          required:
                          - patch
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      removeArgs:
                        description: |-
                          removeArgs names flags to remove from the command line, without leading dashes. Removing a flag is not the same as
                          giving it an empty value.
                        items:
                          maxLength: 128
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write the flag's name without the leading dashes
                            rule: '!self.startsWith(''-'')'
                          - message: write only the flag's name, without = and the
                              value
                            rule: '!self.contains(''='')'
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: set
                      removeEnvs:
                        description: removeEnvs names environment variables to remove.
                        items:
                          maxLength: 256
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write only the variable's name, without = and
                              the value
                            rule: '!self.contains(''='')'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-type: set
                      removeVolumes:
                        description: removeVolumes names hostPath volumes to remove.
                        items:
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      resources:
                        description: resources are the container's requests and limits.
                          They are merged with the earlier layers by resource name.
                        properties:
                          limits:
                            additionalProperties:
                              description: |-
                                Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                stored in it.
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            description: limits are the largest amounts that the container
                              may use.
                            maxProperties: 16
                            type: object
                          requests:
                            additionalProperties:
                              description: |-
                                Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                stored in it.
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            description: requests are the resources that the container
                              is guaranteed. A value of zero removes a request that
                              kubeadm sets.
                            maxProperties: 16
                            type: object
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: a name may not be in both extraArgs and removeArgs
                      rule: '!has(self.extraArgs) || !has(self.removeArgs) || self.extraArgs.all(x,
                        !(x.name in self.removeArgs))'
                    - message: a name may not be in both extraEnvs and removeEnvs
                      rule: '!has(self.extraEnvs) || !has(self.removeEnvs) || self.extraEnvs.all(x,
                        !(x.name in self.removeEnvs))'
                    - message: a name may not be in both extraVolumes and removeVolumes
                      rule: '!has(self.extraVolumes) || !has(self.removeVolumes) ||
                        self.extraVolumes.all(x, !(x.name in self.removeVolumes))'
                  etcd:
                    description: etcd configures etcd.
                    properties:
                      autoDefragment:
                        description: |-
                          autoDefragment makes the operator create a defragmentEtcd Operation when a member's database has much unused space. That
                          Operation keeps to spec.rollout.windows. The field can be set only in the ClusterConfiguration.
                        type: boolean
                      backup:
                        description: |-
                          backup says when etcd is backed up, and where the backups go. It can be set only in the ClusterConfiguration, and is not
                          offered for an external etcd.
                        properties:
                          keep:
                            description: |-
                              keep is how many backups to keep on each node, and how many in the S3 store. The default is 5. The backups that are
                              taken before an upgrade or a restore are counted separately.
                            format: int32
                            maximum: 200
                            minimum: 1
                            type: integer
                          recipients:
                            description: |-
                              recipients are age public keys. A backup that leaves its node, for S3 or in a download, is encrypted to all of them.
                              Keep the private keys outside the cluster.
                            items:
                              maxLength: 4096
                              type: string
                              x-kubernetes-validations:
                              - message: must be an age public key, which starts with
                                  age1
                                messageExpression: 'self.startsWith(''AGE-SECRET-KEY-'')
                                  ? ''this is a private key. Use the public key, which
                                  age-keygen -y prints'' : '''''
                                rule: self.matches('^age1[0-9a-z]+$')
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          s3:
                            description: s3 is an S3-compatible store that gets an
                              encrypted copy of every backup.
                            properties:
                              bucket:
                                description: bucket is the name of a bucket that already
                                  exists.
                                maxLength: 255
                                minLength: 1
                                type: string
                                x-kubernetes-validations:
                                - message: must be only the name of the bucket, without
                                    s3:// and without a path
                                  rule: self.matches('^[A-Za-z0-9._-]+$')
                              caConfigMap:
                                description: |-
                                  caConfigMap names a ConfigMap in the operator's namespace with the PEM certificates of the CAs that the store's
                                  certificate is checked against. If it is not set, the usual public CAs are used.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                              credentialsSecret:
                                description: |-
                                  credentialsSecret names a Secret in the operator's namespace with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY,
                                  and optionally AWS_SESSION_TOKEN. No other credentials are ever used.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                              endpoint:
                                description: endpoint is the store's address, such
                                  as https://s3.example.org. The nodes connect to
                                  it with their own DNS settings.
                                maxLength: 512
                                type: string
                                x-kubernetes-validations:
                                - message: must be https:// or http:// followed by
                                    a host and nothing else, such as https://s3.example.org.
                                    The bucket and the prefix have their own fields
                                  rule: self.matches('^https?://[^/@?# ]+/?$')
                              prefix:
                                description: prefix is the directory in the bucket.
                                  Each cluster gets its own directory below it, so
                                  clusters can share a prefix.
                                maxLength: 512
                                type: string
                              region:
                                description: region is the bucket's region. If it
                                  is not set, the store is asked for it.
                                maxLength: 64
                                type: string
                            required:
                            - bucket
                            - credentialsSecret
                            - endpoint
                            type: object
                          schedule:
                            description: |-
                              schedule says when to take a backup, in the format of a CronJob, such as "0 */6 * * *". If it is not set, backups are
                              taken only when you ask for one, and before an upgrade or a restore.
                            maxLength: 256
                            type: string
                            x-kubernetes-validations:
                            - message: must have five fields as in a CronJob, such
                                as "0 */6 * * *", or be a word such as @daily
                              rule: self.matches('^ *(@[a-z]+( +[0-9a-z.]+)?|([0-9A-Za-z*?,/-]+
                                +){4}[0-9A-Za-z*?,/-]+) *$')
                          timeZone:
                            description: timeZone names the time zone of the schedule,
                              such as Europe/Berlin. The default is UTC.
                            maxLength: 64
                            type: string
                            x-kubernetes-validations:
                            - message: must be the name of a time zone, such as Europe/Berlin
                              rule: self == '' || self != 'Local' && self.matches('^[A-Za-z][A-Za-z0-9_+/-]*$')
                                && timestamp('2020-01-01T00:00:00Z').getHours(self)
                                >= 0
                        type: object
                        x-kubernetes-validations:
                        - message: s3 needs recipients, because a backup holds every
                            key and Secret of the cluster and must be encrypted before
                            it leaves the node. Create a key pair with age-keygen,
                            and list its public key in recipients
                          rule: '!has(self.s3) || has(self.recipients) && size(self.recipients)
                            > 0'
                        - message: timeZone applies only to a schedule. Set schedule,
                            or remove timeZone
                          rule: '!has(self.timeZone) || has(self.schedule)'
                      local:
                        description: local configures the etcd members that run as
                          static pods. The operator never changes an external etcd.
                        properties:
                          extraArgs:
                            description: |-
                              extraArgs are command-line flags. A flag here replaces every value of the same flag from an earlier layer, which is
                              kubeadm's defaults or the ClusterConfiguration. A name may appear more than once, and its values keep their order.
                            items:
                              description: Arg is one command-line flag.
                              properties:
                                name:
                                  description: name is the flag's name, without leading
                                    dashes and without a value.
                                  maxLength: 128
                                  pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                                  type: string
                                  x-kubernetes-validations:
                                  - message: write the flag's name without the leading
                                      dashes
                                    rule: '!self.startsWith(''-'')'
                                  - message: write only the flag's name here, and
                                      put the part after = into the field value
                                    rule: '!self.contains(''='')'
                                value:
                                  description: value is the flag's value. It is required,
                                    but may be "". $(NODE_IP) and $(NODE_NAME) are
                                    filled in on each node.
                                  maxLength: 32768
                                  type: string
                              required:
                              - name
                              type: object
                              x-kubernetes-validations:
                              - fieldPath: .value
                                message: every flag needs a value. It may be an empty
                                  string
                                reason: FieldValueRequired
                                rule: has(self.value)
                            maxItems: 256
                            type: array
                            x-kubernetes-list-type: atomic
                          extraEnvs:
                            description: extraEnvs are environment variables. They
                              are merged with the earlier layers by name.
                            items:
                              description: EnvVar is one environment variable.
                              properties:
                                name:
                                  description: name is the variable's name.
                                  maxLength: 256
                                  pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                                  type: string
                                  x-kubernetes-validations:
                                  - message: write only the variable's name here,
                                      and put the part after = into the field value
                                    rule: '!self.contains(''='')'
                                value:
                                  description: |-
                                    value is the variable's value. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
                                    Status shows only its digest.
                                  maxLength: 32768
                                  type: string
                                valueFrom:
                                  description: valueFrom takes the value from the
                                    Pod itself. A static pod cannot read Secrets or
                                    ConfigMaps.
                                  properties:
                                    fieldRef:
                                      description: fieldRef reads a field of the Pod.
                                      properties:
                                        apiVersion:
                                          description: apiVersion is the API version
                                            that fieldPath refers to.
                                          enum:
                                          - v1
                                          type: string
                                        fieldPath:
                                          description: fieldPath is the field, such
                                            as status.hostIP.
                                          maxLength: 512
                                          minLength: 1
                                          type: string
                                      required:
                                      - fieldPath
                                      type: object
                                    resourceFieldRef:
                                      description: resourceFieldRef reads a request
                                        or a limit.
                                      properties:
                                        containerName:
                                          description: containerName names the container
                                            whose resources are read. The default
                                            is the component's container.
                                          maxLength: 63
                                          type: string
                                        divisor:
                                          description: divisor is the unit in which
                                            the value is given. The default is 1.
                                          maxLength: 32
                                          pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                          x-kubernetes-int-or-string: true
                                        resource:
                                          description: resource names the request
                                            or limit to read, such as limits.memory.
                                          maxLength: 512
                                          minLength: 1
                                          type: string
                                      required:
                                      - resource
                                      type: object
                                  type: object
                                  x-kubernetes-validations:
                                  - message: set exactly one of fieldRef and resourceFieldRef.
                                      A static pod cannot read Secrets or ConfigMaps
                                    rule: has(self.fieldRef) != has(self.resourceFieldRef)
                              required:
                              - name
                              type: object
                              x-kubernetes-validations:
                              - message: value and valueFrom exclude each other. Set
                                  only one of them
                                rule: '!has(self.valueFrom) || !has(self.value) ||
                                  size(self.value) == 0'
                            maxItems: 128
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          extraVolumes:
                            description: extraVolumes are paths on the node to mount
                              into the container. They are merged with the earlier
                              layers by name.
                            items:
                              description: HostPathMount is a path on the node that
                                is mounted into the component's container.
                              properties:
                                hostPath:
                                  description: hostPath is the absolute path on the
                                    node.
                                  maxLength: 4096
                                  pattern: ^/
                                  type: string
                                mountPath:
                                  description: mountPath is the absolute path in the
                                    container.
                                  maxLength: 4096
                                  pattern: ^/
                                  type: string
                                name:
                                  description: name is the volume's name. It replaces
                                    a volume of that name from an earlier layer.
                                  maxLength: 63
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                                pathType:
                                  description: pathType is the type of file that the
                                    kubelet expects at hostPath. By default the kubelet
                                    does not check the type.
                                  enum:
                                  - ""
                                  - DirectoryOrCreate
                                  - Directory
                                  - FileOrCreate
                                  - File
                                  - Socket
                                  - CharDevice
                                  - BlockDevice
                                  type: string
                                readOnly:
                                  description: readOnly mounts the volume read-only.
                                  type: boolean
                              required:
                              - hostPath
                              - mountPath
                              - name
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          files:
                            description: |-
                              files are written to the node before the component restarts. They are merged with the earlier layers by path. A file's
                              directory is mounted read-only, unless an existing mount already covers it. A file that you remove from this list
                              stays on the node.
                            items:
                              description: File is a file that the operator keeps
                                on the node, with mode 0600.
                              properties:
                                configMapKeyRef:
                                  description: configMapKeyRef takes the content from
                                    a ConfigMap in the operator's namespace.
                                  properties:
                                    key:
                                      description: key is the key that holds the content.
                                      maxLength: 253
                                      pattern: ^[-._a-zA-Z0-9]+$
                                      type: string
                                    name:
                                      description: name is the object's name.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                                content:
                                  description: content is the file's text. Status
                                    shows only its digest.
                                  maxLength: 262144
                                  type: string
                                path:
                                  description: |-
                                    path is the file's path on the node, under /etc/kubernetes. It must not be one of kubeadm's own files, must not be in
                                    manifests/, tmp/ or kubeadm-operator/, and must not pass through a symbolic link.
                                  maxLength: 256
                                  pattern: ^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$
                                  type: string
                                  x-kubernetes-validations:
                                  - message: this path belongs to kubeadm or to the
                                      operator. Choose another path under /etc/kubernetes
                                    rule: '!self.matches(''^/etc/kubernetes/(manifests|tmp|kubeadm-operator|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf)(/|$)'')'
                                  - message: this path belongs to kubeadm or to the
                                      operator. Choose another path under /etc/kubernetes
                                    rule: '!self.matches(''^/etc/kubernetes/pki((/etcd)?$|/(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)(/|$))'')'
                                secretKeyRef:
                                  description: secretKeyRef takes the content from
                                    a Secret in the operator's namespace.
                                  properties:
                                    key:
                                      description: key is the key that holds the content.
                                      maxLength: 253
                                      pattern: ^[-._a-zA-Z0-9]+$
                                      type: string
                                    name:
                                      description: name is the object's name.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                              required:
                              - path
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of content, configMapKeyRef
                                  and secretKeyRef
                                rule: '(has(self.content) ? 1 : 0) + (has(self.configMapKeyRef)
                                  ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                            maxItems: 32
                            type: array
                            x-kubernetes-list-map-keys:
                            - path
                            x-kubernetes-list-type: map
                          patches:
                            description: |-
                              patches change any other part of the Pod. They are applied last and in order, first the cluster's and then the node's.
                              Removing a patch restores the values that it replaced.
                            items:
                              description: Patch is a change to the static Pod.
                              properties:
                                patch:
                                  description: patch is the patch, in YAML or JSON.
                                    Status shows only its digest.
                                  maxLength: 65536
                                  minLength: 1
                                  type: string
                                type:
                                  default: strategic
                                  description: type is the format of the patch.
                                  enum:
                                  - strategic
                                  - merge
                                  - json
                                  type: string
                              required:
                              - patch
                              type: object
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          peerCertSANs:
                            description: peerCertSANs are names that must be in the
                              certificate that etcd shows to the other members.
                            items:
                              maxLength: 253
                              pattern: ^(\*\.)?([A-Za-z0-9.:-]|\$\(NODE_(IP|NAME)\))+$
                              type: string
                            maxItems: 256
                            type: array
                            x-kubernetes-list-type: atomic
                          removeArgs:
                            description: |-
                              removeArgs names flags to remove from the command line, without leading dashes. Removing a flag is not the same as
                              giving it an empty value.
                            items:
                              maxLength: 128
                              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write the flag's name without the leading
                                  dashes
                                rule: '!self.startsWith(''-'')'
                              - message: write only the flag's name, without = and
                                  the value
                                rule: '!self.contains(''='')'
                            maxItems: 256
                            type: array
                            x-kubernetes-list-type: set
                          removeEnvs:
                            description: removeEnvs names environment variables to
                              remove.
                            items:
                              maxLength: 256
                              pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write only the variable's name, without =
                                  and the value
                                rule: '!self.contains(''='')'
                            maxItems: 128
                            type: array
                            x-kubernetes-list-type: set
                          removeVolumes:
                            description: removeVolumes names hostPath volumes to remove.
                            items:
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: set
                          resources:
                            description: resources are the container's requests and
                              limits. They are merged with the earlier layers by resource
                              name.
                            properties:
                              limits:
                                additionalProperties:
                                  description: |-
                                    Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                    stored in it.
                                  maxLength: 32
                                  pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                description: limits are the largest amounts that the
                                  container may use.
                                maxProperties: 16
                                type: object
                              requests:
                                additionalProperties:
                                  description: |-
                                    Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                    stored in it.
                                  maxLength: 32
                                  pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                  x-kubernetes-int-or-string: true
                                description: requests are the resources that the container
                                  is guaranteed. A value of zero removes a request
                                  that kubeadm sets.
                                maxProperties: 16
                                type: object
                            type: object
                          serverCertSANs:
                            description: serverCertSANs are names that must be in
                              the certificate that etcd shows to its clients.
                            items:
                              maxLength: 253
                              pattern: ^(\*\.)?([A-Za-z0-9.:-]|\$\(NODE_(IP|NAME)\))+$
                              type: string
                            maxItems: 256
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                        x-kubernetes-validations:
                        - message: a name may not be in both extraArgs and removeArgs
                          rule: '!has(self.extraArgs) || !has(self.removeArgs) ||
                            self.extraArgs.all(x, !(x.name in self.removeArgs))'
                        - message: a name may not be in both extraEnvs and removeEnvs
                          rule: '!has(self.extraEnvs) || !has(self.removeEnvs) ||
                            self.extraEnvs.all(x, !(x.name in self.removeEnvs))'
                        - message: a name may not be in both extraVolumes and removeVolumes
                          rule: '!has(self.extraVolumes) || !has(self.removeVolumes)
                            || self.extraVolumes.all(x, !(x.name in self.removeVolumes))'
                    type: object
                  kubelet:
                    description: kubelet configures the kubelets.
                    properties:
                      allowRestart:
                        description: |-
                          allowRestart allows the operator to restart the kubelet, which takes a Job with hostPID. A change of config is not
                          applied until this is true.
                        type: boolean
                      approveServingCertificates:
                        description: |-
                          approveServingCertificates makes the operator approve a kubelet's request for a serving certificate, if the request has
                          only names and addresses of that kubelet's own Node. A kubelet makes such requests if config has serverTLSBootstrap.
                        type: boolean
                      config:
                        description: |-
                          config holds the fields of a KubeletConfiguration that you want to set, up to 32 KiB. Maps are merged by key, and
                          lists are replaced as a whole.
                        maxProperties: 256
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      upgrade:
                        description: upgrade says how the kubelet is upgraded to a
                          new version.
                        properties:
                          drain:
                            description: drain says how the node is drained before
                              its kubelet is upgraded.
                            properties:
                              deleteEmptyDirData:
                                description: |-
                                  deleteEmptyDirData allows the drain to evict pods that have an emptyDir volume. The data in that volume is lost. If
                                  this is false, such a pod makes the drain fail.
                                type: boolean
                              deleteUnmanagedPods:
                                description: |-
                                  deleteUnmanagedPods allows the drain to evict pods that have no controller to recreate them. If this is false, such a
                                  pod makes the drain fail.
                                type: boolean
                              timeout:
                                default: 10m
                                description: timeout is how long the drain may take
                                  before it fails. Pods are never removed by force.
                                maxLength: 32
                                type: string
                                x-kubernetes-validations:
                                - message: must be a duration of at least 1s, such
                                    as 10m
                                  messageExpression: 'self.matches(''[0-9] ?[dD]'')
                                    ? ''days are not supported. Use hours, such as
                                    24h for 1 day'' : '''''
                                  rule: self.matches('^[-+]?(0|([0-9.]+(h|m|[mnuµμ]?s))+)$')
                                    && duration(self) >= duration('1s')
                            type: object
                          image:
                            description: |-
                              image names a container image that has the kubelet's binary on its PATH or at /kubelet. Leave out the tag, because the
                              operator uses the Kubernetes version as the tag.
                            maxLength: 512
                            pattern: ^([A-Za-z0-9.-]+(:[0-9]+)?/)?[a-z0-9]([a-z0-9._/-]*[a-z0-9])?$
                            type: string
                          method:
                            description: |-
                              method is Manual or Image. With Manual, the default, the upgrade waits for you to install the new kubelet. With Image,
                              a Job replaces the kubelet's binary. Image needs the fields image and allowRestart.
                            enum:
                            - Manual
                            - Image
                            type: string
                          path:
                            description: |-
                              path is the path of the kubelet's binary on the node. The default is the path of the running kubelet, or
                              /usr/bin/kubelet if that cannot be found.
                            maxLength: 256
                            pattern: ^(/[A-Za-z0-9_][A-Za-z0-9._-]*)+/kubelet$
                            type: string
                        type: object
                    type: object
                  proxy:
                    description: proxy configures kube-proxy.
                    properties:
                      config:
                        description: |-
                          config holds the fields of a KubeProxyConfiguration that you want to set, up to 32 KiB. Maps are merged by key, and
                          lists are replaced as a whole. A field in a NodeConfiguration overrides the cluster's value, and needs the mode
                          StaticPod.
                        maxProperties: 256
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      mode:
                        description: |-
                          mode is DaemonSet, the default, or StaticPod. StaticPod runs kube-proxy on each node at the version of that node's
                          kubelet. This field can only be set in the ClusterConfiguration.
                        enum:
                        - DaemonSet
                        - StaticPod
                        type: string
                    type: object
                  scheduler:
                    description: scheduler configures kube-scheduler.
                    properties:
                      extraArgs:
                        description: |-
                          extraArgs are command-line flags. A flag here replaces every value of the same flag from an earlier layer, which is
                          kubeadm's defaults or the ClusterConfiguration. A name may appear more than once, and its values keep their order.
                        items:
                          description: Arg is one command-line flag.
                          properties:
                            name:
                              description: name is the flag's name, without leading
                                dashes and without a value.
                              maxLength: 128
                              pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write the flag's name without the leading
                                  dashes
                                rule: '!self.startsWith(''-'')'
                              - message: write only the flag's name here, and put
                                  the part after = into the field value
                                rule: '!self.contains(''='')'
                            value:
                              description: value is the flag's value. It is required,
                                but may be "". $(NODE_IP) and $(NODE_NAME) are filled
                                in on each node.
                              maxLength: 32768
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .value
                            message: every flag needs a value. It may be an empty
                              string
                            reason: FieldValueRequired
                            rule: has(self.value)
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: atomic
                      extraEnvs:
                        description: extraEnvs are environment variables. They are
                          merged with the earlier layers by name.
                        items:
                          description: EnvVar is one environment variable.
                          properties:
                            name:
                              description: name is the variable's name.
                              maxLength: 256
                              pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                              type: string
                              x-kubernetes-validations:
                              - message: write only the variable's name here, and
                                  put the part after = into the field value
                                rule: '!self.contains(''='')'
                            value:
                              description: |-
                                value is the variable's value. $(NODE_IP) and $(NODE_NAME) are filled in on each node.
                                Status shows only its digest.
                              maxLength: 32768
                              type: string
                            valueFrom:
                              description: valueFrom takes the value from the Pod
                                itself. A static pod cannot read Secrets or ConfigMaps.
                              properties:
                                fieldRef:
                                  description: fieldRef reads a field of the Pod.
                                  properties:
                                    apiVersion:
                                      description: apiVersion is the API version that
                                        fieldPath refers to.
                                      enum:
                                      - v1
                                      type: string
                                    fieldPath:
                                      description: fieldPath is the field, such as
                                        status.hostIP.
                                      maxLength: 512
                                      minLength: 1
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                resourceFieldRef:
                                  description: resourceFieldRef reads a request or
                                    a limit.
                                  properties:
                                    containerName:
                                      description: containerName names the container
                                        whose resources are read. The default is the
                                        component's container.
                                      maxLength: 63
                                      type: string
                                    divisor:
                                      description: divisor is the unit in which the
                                        value is given. The default is 1.
                                      maxLength: 32
                                      pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: resource names the request or limit
                                        to read, such as limits.memory.
                                      maxLength: 512
                                      minLength: 1
                                      type: string
                                  required:
                                  - resource
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of fieldRef and resourceFieldRef.
                                  A static pod cannot read Secrets or ConfigMaps
                                rule: has(self.fieldRef) != has(self.resourceFieldRef)
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: value and valueFrom exclude each other. Set only
                              one of them
                            rule: '!has(self.valueFrom) || !has(self.value) || size(self.value)
                              == 0'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      extraVolumes:
                        description: extraVolumes are paths on the node to mount into
                          the container. They are merged with the earlier layers by
                          name.
                        items:
                          description: HostPathMount is a path on the node that is
                            mounted into the component's container.
                          properties:
                            hostPath:
                              description: hostPath is the absolute path on the node.
                              maxLength: 4096
                              pattern: ^/
                              type: string
                            mountPath:
                              description: mountPath is the absolute path in the container.
                              maxLength: 4096
                              pattern: ^/
                              type: string
                            name:
                              description: name is the volume's name. It replaces
                                a volume of that name from an earlier layer.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            pathType:
                              description: pathType is the type of file that the kubelet
                                expects at hostPath. By default the kubelet does not
                                check the type.
                              enum:
                              - ""
                              - DirectoryOrCreate
                              - Directory
                              - FileOrCreate
                              - File
                              - Socket
                              - CharDevice
                              - BlockDevice
                              type: string
                            readOnly:
                              description: readOnly mounts the volume read-only.
                              type: boolean
                          required:
                          - hostPath
                          - mountPath
                          - name
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      files:
                        description: |-
                          files are written to the node before the component restarts. They are merged with the earlier layers by path. A file's
                          directory is mounted read-only, unless an existing mount already covers it. A file that you remove from this list
                          stays on the node.
                        items:
                          description: File is a file that the operator keeps on the
                            node, with mode 0600.
                          properties:
                            configMapKeyRef:
                              description: configMapKeyRef takes the content from
                                a ConfigMap in the operator's namespace.
                              properties:
                                key:
                                  description: key is the key that holds the content.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            content:
                              description: content is the file's text. Status shows
                                only its digest.
                              maxLength: 262144
                              type: string
                            path:
                              description: |-
                                path is the file's path on the node, under /etc/kubernetes. It must not be one of kubeadm's own files, must not be in
                                manifests/, tmp/ or kubeadm-operator/, and must not pass through a symbolic link.
                              maxLength: 256
                              pattern: ^/etc/kubernetes(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$
                              type: string
                              x-kubernetes-validations:
                              - message: this path belongs to kubeadm or to the operator.
                                  Choose another path under /etc/kubernetes
                                rule: '!self.matches(''^/etc/kubernetes/(manifests|tmp|kubeadm-operator|(admin|super-admin|kubelet|bootstrap-kubelet|controller-manager|scheduler)[.]conf)(/|$)'')'
                              - message: this path belongs to kubeadm or to the operator.
                                  Choose another path under /etc/kubernetes
                                rule: '!self.matches(''^/etc/kubernetes/pki((/etcd)?$|/(ca|sa|apiserver|apiserver-(etcd|kubelet)-client|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))[.](crt|key|pub)(/|$))'')'
                            secretKeyRef:
                              description: secretKeyRef takes the content from a Secret
                                in the operator's namespace.
                              properties:
                                key:
                                  description: key is the key that holds the content.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - path
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of content, configMapKeyRef and
                              secretKeyRef
                            rule: '(has(self.content) ? 1 : 0) + (has(self.configMapKeyRef)
                              ? 1 : 0) + (has(self.secretKeyRef) ? 1 : 0) == 1'
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - path
                        x-kubernetes-list-type: map
                      patches:
                        description: |-
                          patches change any other part of the Pod. They are applied last and in order, first the cluster's and then the node's.
                          Removing a patch restores the values that it replaced.
                        items:
                          description: Patch is a change to the static Pod.
                          properties:
                            patch:
                              description: patch is the patch, in YAML or JSON. Status
                                shows only its digest.
                              maxLength: 65536
                              minLength: 1
                              type: string
                            type:
                              default: strategic
                              description: type is the format of the patch.
                              enum:
                              - strategic
                              - merge
                              - json
                              type: string
                          required:
                          - patch
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      removeArgs:
                        description: |-
                          removeArgs names flags to remove from the command line, without leading dashes. Removing a flag is not the same as
                          giving it an empty value.
                        items:
                          maxLength: 128
                          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write the flag's name without the leading dashes
                            rule: '!self.startsWith(''-'')'
                          - message: write only the flag's name, without = and the
                              value
                            rule: '!self.contains(''='')'
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: set
                      removeEnvs:
                        description: removeEnvs names environment variables to remove.
                        items:
                          maxLength: 256
                          pattern: ^[-._a-zA-Z][-._a-zA-Z0-9]*$
                          type: string
                          x-kubernetes-validations:
                          - message: write only the variable's name, without = and
                              the value
                            rule: '!self.contains(''='')'
                        maxItems: 128
                        type: array
                        x-kubernetes-list-type: set
                      removeVolumes:
                        description: removeVolumes names hostPath volumes to remove.
                        items:
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      resources:
                        description: resources are the container's requests and limits.
                          They are merged with the earlier layers by resource name.
                        properties:
                          limits:
                            additionalProperties:
                              description: |-
                                Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                stored in it.
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            description: limits are the largest amounts that the container
                              may use.
                            maxProperties: 16
                            type: object
                          requests:
                            additionalProperties:
                              description: |-
                                Quantity is an amount such as 2, 250m or 1Gi. It is kept as text, so that an object can be decoded whatever value is
                                stored in it.
                              maxLength: 32
                              pattern: ^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              x-kubernetes-int-or-string: true
                            description: requests are the resources that the container
                              is guaranteed. A value of zero removes a request that
                              kubeadm sets.
                            maxProperties: 16
                            type: object
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: a name may not be in both extraArgs and removeArgs
                      rule: '!has(self.extraArgs) || !has(self.removeArgs) || self.extraArgs.all(x,
                        !(x.name in self.removeArgs))'
                    - message: a name may not be in both extraEnvs and removeEnvs
                      rule: '!has(self.extraEnvs) || !has(self.removeEnvs) || self.extraEnvs.all(x,
                        !(x.name in self.removeEnvs))'
                    - message: a name may not be in both extraVolumes and removeVolumes
                      rule: '!has(self.extraVolumes) || !has(self.removeVolumes) ||
                        self.extraVolumes.all(x, !(x.name in self.removeVolumes))'
                type: object
              kubelet:
                description: kubelet describes the node's kubelet. It is filled in
                  once a spec sets kubelet.config.
                properties:
                  appliedRevision:
                    description: appliedRevision is the last revision that the operator
                      found in the configuration file.
                    maxLength: 64
                    type: string
                  change:
                    description: change identifies the pending change. Use this value
                      in spec.rollout.approvals and spec.rollout.allowUnsafe.
                    maxLength: 64
                    type: string
                  desiredRevision:
                    description: desiredRevision is the digest of the configuration
                      that the specs ask for.
                    maxLength: 64
                    type: string
                  drift:
                    description: drift lists the fields in which the configuration
                      file differs from the specs. Only the first 64 are listed.
                    items:
                      description: Drift is one difference between a file on a node
                        and the specs.
                      properties:
                        actual:
                          description: actual is the value on the node. It is absent
                            if the node does not have the field.
                          maxLength: 1024
                          type: string
                        desired:
                          description: desired is the value that the specs ask for.
                            It is absent if the field should be removed.
                          maxLength: 1024
                          type: string
                        field:
                          description: field is what differs, such as --v, env[GOGC]
                            or volume[audit].
                          maxLength: 1024
                          type: string
                      required:
                      - field
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  fields:
                    description: |-
                      fields lists the kubelet settings that the specs have set on this node. A setting that is removed from the specs goes
                      back to kubeadm's value.
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-type: atomic
                  lastAttempt:
                    description: lastAttempt describes the latest write, which may
                      still be in progress.
                    properties:
                      checks:
                        description: checks holds the results of the cluster checks.
                          It is absent if this write has no checks, or ended before
                          they ran.
                        properties:
                          failed:
                            description: failed lists the checks that passed before
                              the change and failed after it.
                            items:
                              description: CheckNote says why a cluster check has
                                not passed.
                              properties:
                                message:
                                  description: message says why the check did not
                                    pass. It is absent if it did not fit into the
                                    result of the writer Job.
                                  maxLength: 1024
                                  type: string
                                name:
                                  description: name is the check's name.
                                  maxLength: 63
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: atomic
                          failedBefore:
                            description: failedBefore lists the checks that fail now
                              but did not pass before the change either. They do not
                              cause a rollback.
                            items:
                              description: CheckNote says why a cluster check has
                                not passed.
                              properties:
                                message:
                                  description: message says why the check did not
                                    pass. It is absent if it did not fit into the
                                    result of the writer Job.
                                  maxLength: 1024
                                  type: string
                                name:
                                  description: name is the check's name.
                                  maxLength: 63
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: atomic
                          noVerdict:
                            description: |-
                              noVerdict lists the checks that passed before the change, but whose result did not arrive in time after it. The change
                              is then rolled back and tried again.
                            items:
                              description: CheckNote says why a cluster check has
                                not passed.
                              properties:
                                message:
                                  description: message says why the check did not
                                    pass. It is absent if it did not fit into the
                                    result of the writer Job.
                                  maxLength: 1024
                                  type: string
                                name:
                                  description: name is the check's name.
                                  maxLength: 63
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: atomic
                          notChecked:
                            description: |-
                              notChecked lists the checks that could not be run or could only be run in part, and the checks that
                              spec.rollout.allowUnsafe waives.
                            items:
                              description: CheckNote says why a cluster check has
                                not passed.
                              properties:
                                message:
                                  description: message says why the check did not
                                    pass. It is absent if it did not fit into the
                                    result of the writer Job.
                                  maxLength: 1024
                                  type: string
                                name:
                                  description: name is the check's name.
                                  maxLength: 63
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: atomic
                          passed:
                            description: passed names the checks that passed after
                              the change.
                            items:
                              maxLength: 63
                              type: string
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      completionTime:
                        description: completionTime is when the result arrived.
                        format: date-time
                        type: string
                      job:
                        description: |-
                          job names the writer Job in the operator's namespace. The Job is deleted once its result is stored here. A change of
                          the kube-proxy DaemonSet has no Job.
                        maxLength: 63
                        type: string
                      message:
                        description: message says what was changed, or why the change
                          failed. It quotes the component's own error if there is
                          one.
                        maxLength: 4096
                        type: string
                      missedVerdicts:
                        description: |-
                          missedVerdicts counts how many times in a row this revision was rolled back because a check result did not arrive.
                          After the third time, the rollout stops.
                        format: int32
                        type: integer
                      number:
                        description: number counts the writes to this component on
                          this node.
                        format: int64
                        type: integer
                      outcome:
                        description: outcome says how the write ended. It is empty
                          while the Job is running.
                        enum:
                        - Applied
                        - Unchanged
                        - Stale
                        - Held
                        - Refused
                        - RolledBack
                        - Failed
                        - Unknown
                        type: string
                      purpose:
                        description: purpose says why the write was made. It is absent
                          if an earlier release of the operator started the write.
                        enum:
                        - Change
                        - Rollback
                        - Renewal
                        type: string
                      retry:
                        description: retry is the value of spec.rollout.retry when
                          this attempt started.
                        maxLength: 256
                        type: string
                      revision:
                        description: revision is the revision that this attempt tried
                          to write.
                        maxLength: 64
                        type: string
                      startTime:
                        description: startTime is when the manager decided to start
                          the write.
                        format: date-time
                        type: string
                      superseded:
                        description: superseded is true if this attempt failed but
                          no longer stops the rollout, for example because the spec
                          has changed since.
                        type: boolean
                    required:
                    - job
                    - number
                    - revision
                    - startTime
                    type: object
                  lastCheck:
                    description: lastCheck describes the last time that the operator
                      read the configuration file.
                    properties:
                      held:
                        description: held is true if the node had a hold file, which
                          stops the operator from changing the node.
                        type: boolean
                      refusal:
                        description: refusal says why the pending change would be
                          refused. It is empty if the change is allowed.
                        maxLength: 4096
                        type: string
                      subject:
                        description: subject is a digest of the inputs that the file
                          was compared with. When the inputs change, the file is read
                          again.
                        maxLength: 64
                        type: string
                      time:
                        description: time is when the result arrived.
                        format: date-time
                        type: string
                    required:
                    - subject
                    - time
                    type: object
                  warnings:
                    description: warnings name the settings that have no effect on
                      this node's kubelet, or that interfere with the operator.
                    items:
                      maxLength: 1024
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              kubeletCertificates:
                description: |-
                  kubeletCertificates describes the kubelet's client and serving certificates. They are read when the
                  ClusterConfiguration's annotation kubeadm-operator.dev/read-kubelet-certificates gets a new value, and once a day if
                  spec.certificates.readKubeletsDaily is true.
                properties:
                  certificates:
                    description: certificates has kubelet-client, and kubelet-serving
                      or kubelet-serving-self-signed or both.
                    items:
                      description: CertificateStatus describes one certificate on
                        a node.
                      properties:
                        authority:
                          description: authority is true for a certificate authority
                            (CA). A renewal does not cover a CA, which has to be extended
                            instead.
                          type: boolean
                        expires:
                          description: expires is when the certificate expires. It
                            is absent if the certificate could not be read.
                          format: date-time
                          type: string
                        message:
                          description: message says why the certificate was not checked,
                            or why a renewal would skip it.
                          maxLength: 1024
                          type: string
                        name:
                          description: name is the certificate's name. For kubeadm's
                            certificates, it is the one that `kubeadm certs check-expiration`
                            shows.
                          maxLength: 63
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  error:
                    description: error says why the last request could not read the
                      node. The certificates of an earlier request are kept.
                    maxLength: 1024
                    type: string
                  nodeUID:
                    description: nodeUID is the UID of the Node that was read. The
                      certificates say nothing about a later Node with the same name.
                    maxLength: 128
                    type: string
                  readTime:
                    description: |-
                      readTime is when the certificates were read. It is absent if they have never been read. A kubelet may have replaced
                      a certificate since then.
                    format: date-time
                    type: string
                  request:
                    description: request is a digest of the last value of the annotation
                      that was handled for this node.
                    maxLength: 64
                    type: string
                required:
                - nodeUID
                - request
                type: object
              nodeUID:
                description: nodeUID is the UID of the Node that this status describes.
                  If a new Node joins with the same name, the status is reset.
                maxLength: 128
                type: string
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              origins:
                description: |-
                  origins lists the settings of the kubelet and of kube-proxy that do not come from the cluster's own settings. It is filled
                  in for a node that is in a pool. Only the first 256 are listed.
                items:
                  description: SettingOrigin says where a setting of the kubelet or
                    of kube-proxy comes from.
                  properties:
                    field:
                      description: field is the setting, such as kubelet.config.maxPods.
                      maxLength: 1024
                      type: string
                    origin:
                      description: origin is Pool or Node.
                      enum:
                      - Default
                      - Cluster
                      - Pool
                      - Node
                      type: string
                    pool:
                      description: pool names the pool, if the origin is Pool.
                      maxLength: 63
                      type: string
                  required:
                  - field
                  - origin
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              pools:
                description: pools names the pools that the node is in.
                items:
                  maxLength: 63
                  type: string
                maxItems: 128
                type: array
                x-kubernetes-list-type: atomic
              proxy:
                description: proxy describes kube-proxy on this node. It is filled
                  in while kube-proxy runs as a static pod or is about to.
                properties:
                  appliedRevision:
                    description: appliedRevision is the last revision that the operator
                      found in the configuration file.
                    maxLength: 64
                    type: string
                  change:
                    description: change identifies the pending change. Use this value
                      in spec.rollout.approvals and spec.rollout.allowUnsafe.
                    maxLength: 64
                    type: string
                  desiredRevision:
                    description: desiredRevision is the digest of the configuration
                      that the specs ask for.
                    maxLength: 64
                    type: string
                  drift:
                    description: drift lists the fields in which the configuration
                      file differs from the specs. Only the first 64 are listed.
                    items:
                      description: Drift is one difference between a file on a node
                        and the specs.
                      properties:
                        actual:
                          description: actual is the value on the node. It is absent
                            if the node does not have the field.
                          maxLength: 1024
                          type: string
                        desired:
                          description: desired is the value that the specs ask for.
                            It is absent if the field should be removed.
                          maxLength: 1024
                          type: string
                        field:
                          description: field is what differs, such as --v, env[GOGC]
                            or volume[audit].
                          maxLength: 1024
                          type: string
                      required:
                      - field
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  image:
                    description: image is the image in kube-proxy's manifest. It is
                      empty if the node has no such manifest.
                    maxLength: 1024
                    type: string
                  lastAttempt:
                    description: lastAttempt describes the latest write, which may
                      still be in progress.
                    properties:
                      checks:
                        description: checks holds the results of the cluster checks.
                          It is absent if this write has no checks, or ended before
                          they ran.
                        properties:
                          failed:
                            description: failed lists the checks that passed before
                              the change and failed after it.
                            items:
                              description: CheckNote says why a cluster check has
                                not passed.
                              properties:
                                message:
                                  description: message says why the check did not
                                    pass. It is absent if it did not fit into the
                                    result of the writer Job.
                                  maxLength: 1024
                                  type: string
                                name:
                                  description: name is the check's name.
                                  maxLength: 63
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: atomic
                          failedBefore:
                            description: failedBefore lists the checks that fail now
                              but did not pass before the change either. They do not
                              cause a rollback.
                            items:
                              description: CheckNote says why a cluster check has
                                not passed.
                              properties:
                                message:
                                  description: message says why the check did not
                                    pass. It is absent if it did not fit into the
                                    result of the writer Job.
                                  maxLength: 1024
                                  type: string
                                name:
                                  description: name is the check's name.
                                  maxLength: 63
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: atomic
                          noVerdict:
                            description: |-
                              noVerdict lists the checks that passed before the change, but whose result did not arrive in time after it. The change
                              is then rolled back and tried again.
                            items:
                              description: CheckNote says why a cluster check has
                                not passed.
                              properties:
                                message:
                                  description: message says why the check did not
                                    pass. It is absent if it did not fit into the
                                    result of the writer Job.
                                  maxLength: 1024
                                  type: string
                                name:
                                  description: name is the check's name.
                                  maxLength: 63
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: atomic
                          notChecked:
                            description: |-
                              notChecked lists the checks that could not be run or could only be run in part, and the checks that
                              spec.rollout.allowUnsafe waives.
                            items:
                              description: CheckNote says why a cluster check has
                                not passed.
                              properties:
                                message:
                                  description: message says why the check did not
                                    pass. It is absent if it did not fit into the
                                    result of the writer Job.
                                  maxLength: 1024
                                  type: string
                                name:
                                  description: name is the check's name.
                                  maxLength: 63
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: atomic
                          passed:
                            description: passed names the checks that passed after
                              the change.
                            items:
                              maxLength: 63
                              type: string
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      completionTime:
                        description: completionTime is when the result arrived.
                        format: date-time
                        type: string
                      job:
                        description: |-
                          job names the writer Job in the operator's namespace. The Job is deleted once its result is stored here. A change of
                          the kube-proxy DaemonSet has no Job.
                        maxLength: 63
                        type: string
                      message:
                        description: message says what was changed, or why the change
                          failed. It quotes the component's own error if there is
                          one.
                        maxLength: 4096
                        type: string
                      missedVerdicts:
                        description: |-
                          missedVerdicts counts how many times in a row this revision was rolled back because a check result did not arrive.
                          After the third time, the rollout stops.
                        format: int32
                        type: integer
                      number:
                        description: number counts the writes to this component on
                          this node.
                        format: int64
                        type: integer
                      outcome:
                        description: outcome says how the write ended. It is empty
                          while the Job is running.
                        enum:
                        - Applied
                        - Unchanged
                        - Stale
                        - Held
                        - Refused
                        - RolledBack
                        - Failed
                        - Unknown
                        type: string
                      purpose:
                        description: purpose says why the write was made. It is absent
                          if an earlier release of the operator started the write.
                        enum:
                        - Change
                        - Rollback
                        - Renewal
                        type: string
                      retry:
                        description: retry is the value of spec.rollout.retry when
                          this attempt started.
                        maxLength: 256
                        type: string
                      revision:
                        description: revision is the revision that this attempt tried
                          to write.
                        maxLength: 64
                        type: string
                      startTime:
                        description: startTime is when the manager decided to start
                          the write.
                        format: date-time
                        type: string
                      superseded:
                        description: superseded is true if this attempt failed but
                          no longer stops the rollout, for example because the spec
                          has changed since.
                        type: boolean
                    required:
                    - job
                    - number
                    - revision
                    - startTime
                    type: object
                  lastCheck:
                    description: lastCheck describes the last time that the operator
                      read the configuration file.
                    properties:
                      held:
                        description: held is true if the node had a hold file, which
                          stops the operator from changing the node.
                        type: boolean
                      refusal:
                        description: refusal says why the pending change would be
                          refused. It is empty if the change is allowed.
                        maxLength: 4096
                        type: string
                      subject:
                        description: subject is a digest of the inputs that the file
                          was compared with. When the inputs change, the file is read
                          again.
                        maxLength: 64
                        type: string
                      time:
                        description: time is when the result arrived.
                        format: date-time
                        type: string
                    required:
                    - subject
                    - time
                    type: object
                  tokenExpires:
                    description: tokenExpires is when kube-proxy's token expires.
                    format: date-time
                    type: string
                  tokenRenewal:
                    description: tokenRenewal is when the operator will replace the
                      token. Replacing it restarts nothing.
                    format: date-time
                    type: string
                type: object
              rescue:
                description: rescue describes the node's rescue pod. It is absent
                  if the node has none.
                properties:
                  actions:
                    description: actions lists the last things that the rescue pod
                      has done, oldest first.
                    items:
                      description: RescueAction is one thing that a rescue pod has
                        done.
                      properties:
                        cause:
                          description: cause says what was wrong.
                          maxLength: 1024
                          type: string
                        component:
                          description: component is the component that the action
                            was for, if it was for only one.
                          enum:
                          - etcd
                          - kube-apiserver
                          - kube-controller-manager
                          - kube-scheduler
                          type: string
                        id:
                          description: id identifies the action.
                          maxLength: 64
                          type: string
                        message:
                          description: message says what was done, or why it did not
                            work.
                          maxLength: 1024
                          type: string
                        outcome:
                          description: |-
                            outcome is Applied if the remedy has worked, and Refused if nothing was changed. It is absent while the action is in
                            progress.
                          enum:
                          - Applied
                          - Unchanged
                          - Stale
                          - Held
                          - Refused
                          - RolledBack
                          - Failed
                          - Unknown
                          type: string
                        remedy:
                          description: |-
                            remedy is FinishChange, RestoreManifest, UndoChange, StopOldProcess, RenewCertificates, FreeSpace, UseOtherAPIServer
                            or UseOwnAPIServer.
                          maxLength: 64
                          type: string
                        time:
                          description: time is when the action began, by the node's
                            clock.
                          format: date-time
                          type: string
                      required:
                      - cause
                      - id
                      - remedy
                      - time
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  apiServer:
                    description: apiServer is the other API server that the node's
                      kubelet uses while the node's own is down. It is absent otherwise.
                    maxLength: 512
                    type: string
                  ready:
                    description: ready is true if the rescue pod is running, and has
                      recorded the manifests of a healthy API server and etcd.
                    type: boolean
                  warning:
                    description: warning says what the rescue pod would not be able
                      to repair on this node.
                    maxLength: 1024
                    type: string
                required:
                - ready
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
