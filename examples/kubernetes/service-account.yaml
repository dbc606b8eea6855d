# With Workload Identity, the pods act as the Google account below, and need no key file. Allow that with:
#   gcloud iam service-accounts add-iam-policy-binding flink-jobs@my-project.iam.gserviceaccount.com \
#     --role=roles/iam.workloadIdentityUser --member='serviceAccount:my-project.svc.id.goog[default/reminders]'
# That account needs roles/cloudtasks.enqueuer on the queue, roles/iam.serviceAccountUser on the
# account of the tasks' tokens, and roles/storage.objectAdmin on the bucket.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reminders
  namespace: default
  annotations:
    iam.gke.io/gcp-service-account: flink-jobs@my-project.iam.gserviceaccount.com
---
# Flink's high availability notes the leader and the latest checkpoint in ConfigMaps.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reminders
  namespace: default
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reminders
  namespace: default
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reminders}
subjects:
  - {kind: ServiceAccount, name: reminders, namespace: default}
