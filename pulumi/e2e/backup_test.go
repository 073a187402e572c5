package e2e

import (
	"path/filepath"
	"testing"
)

func TestADeleteBacksUpToTheStateFolderAndSaysWhere(t *testing.T) {
	t.Parallel()
	c, state := shared(t), t.TempDir()
	r := start(t, object{}, "KUBECONFIG="+c.Kubeconfig, "XDG_STATE_HOME="+state).resource("Bundle", "saved")
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: filled, namespace: saved}"
	must(t, r.up(object{"namespace": "saved", "deleteData": true, "manifests": []any{secret + "}"}}))
	must(t, c.Apply(t.Context(), []byte(secret+", stringData: {theirs: precious}}")))
	r.destroy()
	files, err := filepath.Glob(filepath.Join(state, "slipway", "*"))
	if err != nil || len(files) != 1 {
		t.Fatalf("the state folder holds %v: %v", files, err)
	}
	says(t, read(t, files[0]), "theirs")
	says(t, r.output(), files[0])
}
