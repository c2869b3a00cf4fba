# All that `run --on kubernetes`, `attach` and `cancel` ask of the API server. Pods ask nothing of it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tiltyard
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, delete]
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
