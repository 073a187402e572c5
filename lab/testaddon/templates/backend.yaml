{{- if .CertManager}}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{.Name}}
  namespace: {{.Namespace}}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{.Name}}
  namespace: {{.Namespace}}
spec:
  secretName: {{.Name}}-tls
  dnsNames: [{{.Host}}]
  privateKey: {algorithm: ECDSA}
  issuerRef: {kind: Issuer, name: {{.Name}} }
{{- else}}
apiVersion: v1
kind: Secret
metadata:
  name: {{.Name}}-tls
  namespace: {{.Namespace}}
{{- with .Keys}}
data:
  ca.crt: {{base64 .CA}}
  tls.crt: {{base64 .Serving.Cert}}
  tls.key: {{base64 .Serving.Key}}
{{- end}}
{{- end}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{.Name}}
  namespace: {{.Namespace}}
spec:
  selector: {{template "labels" .}}
  ports:
    - {name: https, port: 443, targetPort: 9443}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{.Name}}
  namespace: {{.Namespace}}
spec:
  replicas: {{.Replicas}}
  selector:
    matchLabels: {{template "labels" .}}
  template:
    metadata:
      labels: {{template "labels" .}}
    spec:
      serviceAccountName: {{.Name}}
      containers:
        - name: operator
          image: {{.Image}}
          args:
            - --group={{.Group}}
            - --service={{.Name}}
            {{if not .NoFinalizer}}- --finalize{{end}}
            {{if .ReportsReady}}- --report-ready{{end}}
            {{if .DropsOldPaths}}- --drop-old-paths{{end}}
            {{if .Lingers}}- --linger{{end}}
            {{with .Flaw}}- --flaw={{.}}{{end}}
            {{if .Hardens}}- --harden={{.Name}}{{end}}
{{- with .Create}}
          env:
            - {name: CREATE, value: {{printf "%q" .}} }
{{- end}}
          ports:
            - {name: webhook, containerPort: 9443}
          readinessProbe:
            tcpSocket: {port: 9443}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: {{.Name}}-tls}
