apiVersion: v1
kind: Namespace
metadata:
  name: cache-operator
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cache-operator
  namespace: cache-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cache-operator
rules:
  - apiGroups: [example.com]
    resources: [caches]
    verbs: [get, list, watch, patch]
  - apiGroups: [example.com]
    resources: [caches/status]
    verbs: [patch]
  # Some clusters ask for this before an owner reference may block its owner's deletion.
  - apiGroups: [example.com]
    resources: [caches/finalizers]
    verbs: [update]
  # An apply is a patch, and also needs `create` when the object is new.
  - apiGroups: ['']
    resources: [configmaps, services]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [autoscaling.k8s.io]
    resources: [verticalpodautoscalers]
    verbs: [get, list, watch, create, patch]
  # The operator asks only for their metadata, but RBAC cannot say so.
  - apiGroups: ['']
    resources: [secrets]
    verbs: [list, watch]
  - apiGroups: ['']
    resources: [events]
    verbs: [create, patch]
  - apiGroups: ['']
    resources: [persistentvolumeclaims]
    verbs: [deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cache-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cache-operator
subjects:
  - kind: ServiceAccount
    name: cache-operator
    namespace: cache-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: leader-election
  namespace: cache-operator
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: leader-election
  namespace: cache-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: leader-election
subjects:
  - kind: ServiceAccount
    name: cache-operator
    namespace: cache-operator
