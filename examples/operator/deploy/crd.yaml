apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: caches.example.com
spec:
  group: example.com
  scope: Namespaced
  names:
    kind: Cache
    plural: caches
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Address
          type: string
          jsonPath: .status.address
      schema:
        openAPIV3Schema:
          description: A set of Valkey servers. Scale its StatefulSet to choose how many.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [image]
              properties:
                image:
                  description: The container image, such as `valkey/valkey:8`.
                  type: string
                memoryMb:
                  description: How much each server may store, in megabytes.
                  type: integer
                  minimum: 1
                  default: 64
                eviction:
                  description: What a full server drops.
                  type: string
                  enum: [allkeys-lru, allkeys-lfu, noeviction]
                  default: allkeys-lru
                passwordSecret:
                  description: A Secret whose `password` clients must give. A change restarts the servers.
                  type: string
                allowFrom:
                  description: If set, only Pods with these labels may connect.
                  type: object
                  additionalProperties:
                    type: string
            status:
              type: object
              properties:
                address:
                  description: The host and port at which clients find the servers.
                  type: string
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum: ['True', 'False', Unknown]
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                        format: int64
                      lastTransitionTime:
                        type: string
                        format: date-time
