apiVersion: v1
kind: Service
metadata:
  name: edge-udp
spec:
  type: LoadBalancer
  loadBalancerIP: 203.0.113.10 # the regional address that you reserved; the Service "edge" gets it too
  externalTrafficPolicy: Local
  selector: { app: atajo, role: edge }
  ports:
    - { name: http3, port: 443, targetPort: http3, protocol: UDP }
