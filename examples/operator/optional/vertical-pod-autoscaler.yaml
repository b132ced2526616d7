# The few fields of the VerticalPodAutoscaler that the operator sets, to generate types from and to
# test with. In a real cluster, the autoscaler's own installation brings the whole CRD.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: verticalpodautoscalers.autoscaling.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, an excerpt for tests
spec:
  group: autoscaling.k8s.io
  scope: Namespaced
  names:
    kind: VerticalPodAutoscaler
    plural: verticalpodautoscalers
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                targetRef:
                  type: object
                  x-kubernetes-map-type: atomic
                  properties:
                    apiVersion:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                updatePolicy:
                  type: object
                  properties:
                    updateMode:
                      type: string
