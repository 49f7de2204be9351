apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubeadm-operator
  namespace: kubeadm-operator-system
---
# The manager creates the configurations when it adopts a cluster. It has no permission to edit a spec.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubeadm-operator
rules:
- apiGroups: [kubeadm-operator.dev]
  resources: [clusterconfigurations]
  verbs: [get, list, watch, create]
- apiGroups: [kubeadm-operator.dev]
  resources: [addons]
  verbs: [get, list, watch]
- apiGroups: [kubeadm-operator.dev]
  resources: [nodeconfigurations]
  verbs: [get, list, watch, create, delete]
- apiGroups: [kubeadm-operator.dev]
  resources: [operations]
  verbs: [list, watch, create, delete]
- apiGroups: [kubeadm-operator.dev]
  resources: [runtimetaskgroups, runtimetasks]
  verbs: [list, watch, create, deletecollection]
- apiGroups: [kubeadm-operator.dev]
  resources: [addons/status, clusterconfigurations/status, nodeconfigurations/status, operations/status, runtimetaskgroups/status, runtimetasks/status]
  verbs: [update]
# The manager patches a node to cordon it. This rule and the next four let it drain a node.
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch, patch]
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [apps]
  resources: [daemonsets]
  verbs: [get]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list]
# An upgrade reads the API server's metrics to find removed APIs that clients still use.
# It also creates the one ClusterRoleBinding that `kubeadm upgrade` would create.
- nonResourceURLs: [/metrics]
  verbs: [get]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings]
  resourceNames: ["kubeadm:apiserver-kubelet-client"]
  verbs: [get, create, update]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: ["system:kubelet-api-admin"]
  verbs: [bind]
# The checks read the leases of nodes and of the controller manager.
# The status names a kubelet's pending request for a serving certificate.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get]
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests]
  verbs: [list, watch]
# With kubelet.approveServingCertificates, the manager approves those requests.
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests/approval]
  verbs: [update]
- apiGroups: [certificates.k8s.io]
  resources: [signers]
  resourceNames: [kubernetes.io/kubelet-serving]
  verbs: [approve]
# A change of the cluster CA waits until every namespace has the new certificate.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [kube-root-ca.crt]
  verbs: [list]
# A rehearsal of the API server needs the labels of these namespaces, to test whether their Pods would still be admitted.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kubeadm-operator-system, kube-system]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubeadm-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubeadm-operator}
subjects:
- {kind: ServiceAccount, name: kubeadm-operator, namespace: kubeadm-operator-system}
---
# In its own namespace, the manager runs Jobs with their pods and requests, reads the sources of delivered files,
# stores the node records, the adoption and the history of the specs, and holds the lease.
# It applies an Addon by impersonating that Addon's service account.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubeadm-operator
  namespace: kubeadm-operator-system
rules:
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, create, delete]
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [list, create, update, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create, patch, delete]
# The check of kube-proxy connects to a new Service.
- apiGroups: ["", discovery.k8s.io]
  resources: [services, endpointslices]
  verbs: [create, delete]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, update]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [get, impersonate]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubeadm-operator
  namespace: kubeadm-operator-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubeadm-operator}
subjects:
- {kind: ServiceAccount, name: kubeadm-operator, namespace: kubeadm-operator-system}
---
# In kube-system, the manager watches the mirror pods, writes the settings back into kubeadm's ConfigMaps, upgrades
# kube-proxy and CoreDNS, creates tokens for a static kube-proxy, and reads the address of the cluster's DNS.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubeadm-operator
  namespace: kube-system
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [kubeadm-config]
  verbs: [get, list, watch, update]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [kubelet-config, kube-proxy, coredns]
  verbs: [get, update]
# A change of a CA takes the old one out of this ConfigMap, and deletes kubeadm's copy of the old keys.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [extension-apiserver-authentication]
  verbs: [get, update]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [kubeadm-certs]
  verbs: [delete]
- apiGroups: [""]
  resources: [serviceaccounts]
  resourceNames: [kube-proxy]
  verbs: [get]
- apiGroups: [""]
  resources: [services]
  resourceNames: [kube-dns]
  verbs: [get]
- apiGroups: [""]
  resources: [serviceaccounts/token]
  resourceNames: [kube-proxy]
  verbs: [create]
- apiGroups: [apps]
  resources: [daemonsets, deployments]
  resourceNames: [kube-proxy, coredns]
  verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubeadm-operator
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubeadm-operator}
subjects:
- {kind: ServiceAccount, name: kubeadm-operator, namespace: kubeadm-operator-system}
---
# A change of the cluster CA updates the ConfigMap from which a node learns the CA when it joins.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubeadm-operator
  namespace: kube-public
rules:
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [cluster-info]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubeadm-operator
  namespace: kube-public
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubeadm-operator}
subjects:
- {kind: ServiceAccount, name: kubeadm-operator, namespace: kubeadm-operator-system}
---
# The namespace default has the Events about cluster-scoped objects, and the endpoints of the Service kubernetes.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubeadm-operator
  namespace: default
rules:
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  resourceNames: [kubernetes]
  verbs: [get]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  resourceNames: [kubeadm-operator-stand-in]
  verbs: [get, create, patch, delete]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubeadm-operator
  namespace: default
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubeadm-operator}
subjects:
- {kind: ServiceAccount, name: kubeadm-operator, namespace: kubeadm-operator-system}
---
# The built-in Addon node-local-dns is applied as this service account, which can change only that Addon's objects.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubeadm-operator-node-local-dns
  namespace: kubeadm-operator-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubeadm-operator-node-local-dns
  namespace: kube-system
rules:
- apiGroups: ["", apps]
  resources: [configmaps, services, daemonsets]
  resourceNames: [node-local-dns, kube-dns-upstream]
  verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubeadm-operator-node-local-dns
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubeadm-operator-node-local-dns}
subjects:
- {kind: ServiceAccount, name: kubeadm-operator-node-local-dns, namespace: kubeadm-operator-system}
