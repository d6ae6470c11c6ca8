apiVersion: apps/v1
kind: Deployment
metadata:
  name: edge
  labels: { app: atajo, role: edge }
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: { app: atajo, role: edge }
  template:
    metadata:
      labels: { app: atajo, role: edge }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9180" }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: atajo, role: edge }
      containers:
        - name: edge
          image: atajo
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: config, mountPath: /etc/atajo }
          args: [edge, --config, /etc/atajo/edge.toml]
          env:
            - name: ATAJO_TOKEN
              valueFrom:
                secretKeyRef: { name: tokens, key: edge }
          ports:
            - { name: http, containerPort: 8080 }
            - { name: https, containerPort: 8443 }
            - { name: http3, containerPort: 8443, protocol: UDP }
            - { name: metrics, containerPort: 9180 }
          readinessProbe: # fails on a pod that lags behind the others, and not for a core that is down
            httpGet: { path: /.ready, port: http }
            periodSeconds: 2
          startupProbe:
            httpGet: { path: /metrics, port: metrics }
            periodSeconds: 2
            failureThreshold: 1800 # it first checks its segments, which may be hundreds of GB
          livenessProbe: # it must not depend on the core
            httpGet: { path: /metrics, port: metrics }
            timeoutSeconds: 5
          lifecycle:
            preStop:
              sleep: { seconds: 20 } # while the load balancer forgets the pod
          resources:
            requests: { cpu: 500m, memory: 512Mi }
      volumes:
        - name: data # a new pod needs the core; one that restarts does not
          emptyDir: {}
        - name: config
          configMap: { name: atajo }
---
apiVersion: v1
kind: Service
metadata:
  name: edge
  annotations: # without it, AWS's controller serves only the first protocol of a port
    service.beta.kubernetes.io/aws-load-balancer-enable-tcp-udp-listener: "true"
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local # keeps the visitor's address
  selector: { app: atajo, role: edge }
  ports:
    - { name: http, port: 80, targetPort: http }
    - { name: https, port: 443, targetPort: https }
    - { name: http3, port: 443, targetPort: http3, protocol: UDP } # leave it out if the balancer takes only TCP
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: edge
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: atajo, role: edge }
