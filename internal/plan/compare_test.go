package plan

import (
	"fmt"
	"slices"
	"testing"
)

func TestADiffNamesTheFieldsThatChangeAndNoSecret(t *testing.T) {
	for _, test := range []struct {
		kind, before, after string
		want                []string
	}{
		{"ConfigMap", "data: {a: x, b.c: w}", "data: {a: x, d: z}", []string{`data[b.c] "w" > `, `data.d  > "z"`}},
		{"Secret", "data: {a: eA==, b: eA==}", "data: {a: eQ==, b: eA==}", []string{`data.a "(masked)" > "(masked)"`}},
		{"Secret", "type: Opaque", "type: Opaque, stringData: {a: x}", []string{`stringData.a  > "(masked)"`}},
		{"Pod", "spec: {containers: [{name: a, image: x}, {name: b}]}", "spec: {containers: [{name: b}, {name: a, image: z}]}", []string{`spec.containers[name=a].image "x" > "z"`}},
		{"Pod", "spec: {initContainers: [{name: a}, {name: b}]}", "spec: {initContainers: [{name: b}, {name: a}]}", []string{`spec.initContainers[*].name "a, b" > "b, a"`}},
		{"Pod", "spec: {volumes: [{name: a}]}", "spec: {volumes: [{name: a, emptyDir: {}}]}", []string{`spec.volumes[name=a].emptyDir  > {}`}},
		{"Pod", "spec: {args: [a]}", "spec: {args: [a, b]}", []string{`spec.args ["a"] > ["a","b"]`}},
		{"Pod", "spec: {tolerations: [{key: a}, {key: c}]}", "spec: {tolerations: [{key: a}, {key: b}, {key: c}]}", []string{`spec.tolerations[1]  > {"key":"b"}`}},
		{"Pod", "spec: {tolerations: [{key: a}, {key: b}, {key: c}]}", "spec: {tolerations: [{key: b}, {key: d}]}", []string{`spec.tolerations[0] {"key":"a"} > `, `spec.tolerations[1].key "c" > "d"`}},
		{"Pod", "spec: {dnsPolicy: ClusterFirst, restartPolicy: Never}", "spec: {}", []string{`spec.restartPolicy "Never" > `}},
		{"Pod", "spec: {containers: [{name: a, image: 'x:1', imagePullPolicy: Always}, {name: b, image: x, imagePullPolicy: Always}]}",
			"spec: {containers: [{name: a, image: 'x:1'}, {name: b, image: x}]}", []string{`spec.containers[name=a].imagePullPolicy "Always" > `}},
		{"ConfigMap", "data: {type: Opaque}", "data: {}", []string{`data.type "Opaque" > `}},
	} {
		const document = "{apiVersion: v1, kind: %s, metadata: {name: x}, %s}"
		before, after := fixtureObjects(t, fmt.Sprintf(document, test.kind, test.before))[0], fixtureObjects(t, fmt.Sprintf(document, test.kind, test.after))[0]
		before.SetAnnotations(map[string]string{"kubectl.kubernetes.io/last-applied-configuration": test.before})
		var got []string
		for _, field := range Compare(&before.Unstructured, &after.Unstructured) {
			got = append(got, field.Path+" "+field.Before+" > "+field.After)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("from %s to %s:\ngot  %q\nwant %q", test.before, test.after, got, test.want)
		}
	}
}
