apiVersion: apps/v1
kind: Deployment
metadata:
  name: cache-operator
  namespace: cache-operator
spec:
  # One leads, and the other keeps its caches warm.
  replicas: 2
  selector:
    matchLabels:
      app: cache-operator
  template:
    metadata:
      labels:
        app: cache-operator
    spec:
      serviceAccountName: cache-operator
      containers:
        - name: operator
          image: cache-operator:dev
          ports:
            - name: metrics
              containerPort: 8080
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
          resources:
            requests: { cpu: 50m, memory: 128Mi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
