package bench

import (
	"bytes"
	"fmt"
)

// application is ten objects that refer to one another. Its arguments are a name, a namespace and a namespace to declare.
const application = `---
{apiVersion: v1, kind: Namespace, metadata: {name: %[3]s}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[1]s, namespace: %[2]s}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s, namespace: %[2]s}, data: {mode: plain}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %[1]s, namespace: %[2]s},
 rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s, namespace: %[2]s},
 roleRef: {kind: Role, name: %[1]s}, subjects: [{kind: ServiceAccount, name: %[1]s}]}
---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s, namespace: %[2]s}, spec: {selector: {tier: web, app: %[1]s}, ports: [{port: 80}]}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: %[1]s, namespace: %[2]s}, spec: {podSelector: {matchLabels: {app: %[1]s}}}}
---
{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: %[1]s, namespace: %[2]s}, spec: {selfSigned: {}}}
---
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: %[1]s, namespace: %[2]s}, spec: {secretName: %[1]s, issuerRef: {name: %[1]s}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s, namespace: %[2]s}, spec: {selector: {matchLabels: {app: %[1]s}},
 template: {metadata: {labels: {tier: web, app: %[1]s}}, spec: {serviceAccountName: %[1]s, volumes: [{name: tls, secret: {secretName: %[1]s}}],
 containers: [{name: main, image: web, envFrom: [{configMapRef: {name: %[1]s}}]}]}}}}
`

// applications returns that many objects. Half share a namespace and half share
// their names, which are the two ways to make a search for a reference slow.
func applications(objects int) []byte {
	var stream bytes.Buffer
	for i := range objects / 10 {
		own := fmt.Sprint("app-", i)
		if i%2 == 0 {
			fmt.Fprintf(&stream, application, own, "default", own)
		} else {
			fmt.Fprintf(&stream, application, "app", own, own)
		}
	}
	return stream.Bytes()
}
