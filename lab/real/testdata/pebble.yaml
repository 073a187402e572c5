# Pebble publishes no manifests. Its configuration is that of its own tests, and its certificate is the test's.
apiVersion: v1
kind: Namespace
metadata: {name: pebble}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: pebble, namespace: pebble}
---
apiVersion: v1
kind: Secret
metadata: {name: pebble, namespace: pebble}
data: {cert.pem: SERVING_CERT, key.pem: SERVING_KEY}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pebble, namespace: pebble}
spec:
  selector:
    matchLabels: {app: pebble}
  template:
    metadata:
      labels: {app: pebble}
    spec:
      serviceAccountName: pebble
      containers:
        - name: pebble
          image: ghcr.io/letsencrypt/pebble:2.10.3
          # Its pod has no name server, on this port or any other.
          args: [-dnsserver, "127.0.0.1:8053"]
          env:
            - {name: PEBBLE_VA_ALWAYS_VALID, value: "ALWAYS_VALID_VALUE"}
            - {name: PEBBLE_VA_NOSLEEP, value: "1"}
            - {name: PEBBLE_WFE_NONCEREJECT, value: "0"}
          ports: [{containerPort: 14000}]
          readinessProbe:
            httpGet: {scheme: HTTPS, port: 14000, path: /dir}
          volumeMounts: [{name: tls, mountPath: /test/certs/localhost}]
      volumes: [{name: tls, secret: {secretName: pebble}}]
---
apiVersion: v1
kind: Service
metadata: {name: pebble, namespace: pebble}
spec:
  selector: {app: pebble}
  ports: [{port: 443, targetPort: 14000}]
---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata: {name: pebble}
spec:
  acme:
    server: https://pebble.pebble.svc/dir
    caBundle: SERVING_CA
    privateKeySecretRef: {name: pebble-account}
    solvers: [{http01: {ingress: {ingressClassName: none}}}]
---
# This takes the place of an ingress controller and a DNS record for web.default.svc.
apiVersion: v1
kind: Service
metadata: {name: web, namespace: default}
spec:
  selector: {acme.cert-manager.io/http01-solver: "true"}
  ports: [{port: 80, targetPort: 8089}]
