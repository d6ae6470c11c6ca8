# Before 1.34, GKE gives no load balancer to a Service with both UDP and TCP.
# Two Services that share an address work on every version.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [dns-tcp.yaml, edge-udp.yaml]

patches:
  - target: { kind: Service, name: dns }
    patch: |
      - { op: test, path: /spec/ports/1/protocol, value: TCP }
      - { op: remove, path: /spec/ports/1 }
  - target: { kind: Service, name: edge }
    patch: |
      - { op: test, path: /spec/ports/2/protocol, value: UDP }
      - { op: remove, path: /spec/ports/2 }

replacements:
  - source: { kind: Service, name: dns-tcp, fieldPath: spec.loadBalancerIP }
    targets:
      - select: { kind: Service, name: dns }
        fieldPaths: [spec.loadBalancerIP]
        options: { create: true }
  - source: { kind: Service, name: edge-udp, fieldPath: spec.loadBalancerIP }
    targets:
      - select: { kind: Service, name: edge }
        fieldPaths: [spec.loadBalancerIP]
        options: { create: true }
