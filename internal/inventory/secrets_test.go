package inventory

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

func holding(kind, field, value string) []*manifest.Object {
	o := configMap("settings", "a.yaml")
	o.Object["kind"], o.Object[field] = kind, map[string]any{"a": value}
	return []*manifest.Object{o}
}

func storedSecrets(t *testing.T, inv *Inventory, objects []*manifest.Object) (texts []string) {
	t.Helper()
	known, err := NewStore(nil, "state").Secrets(inv, objects, nil)(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range known.Values {
		texts = append(texts, value.Text)
	}
	return texts
}

func TestOnlyRevisionsWithOtherSecretsAreRead(t *testing.T) {
	inv := New("demo")
	if _, err := inv.Stage("a", Contents{Objects: holding("ConfigMap", "data", "Zq7-decrypted"), Decrypted: []string{"Zq7-decrypted", "Zq7-unused"}}, nil, 0, noon); err != nil {
		t.Fatal(err)
	}
	stage(t, inv, "b", holding("Secret", "stringData", "Zq7-old")...)
	stage(t, inv, "c", holding("Secret", "stringData", "Zq7-old")...)
	stage(t, inv, "d", holding("Secret", "stringData", "Zq7-new")...)
	if diff := cmp.Diff([]string{"Zq7-old", "Zq7-decrypted"}, storedSecrets(t, inv, holding("Secret", "stringData", "Zq7-new"))); diff != "" {
		t.Error(diff)
	}
}

func TestARevisionWithoutADigestOfItsSecretsLearnsItsDecryptedValuesOnce(t *testing.T) {
	inv, objects := New("demo"), holding("ConfigMap", "data", "Zq7-decrypted")
	stage(t, inv, "a", objects...)
	inv.Latest().Secrets = ""
	for _, want := range []bool{true, false} {
		if changed, err := inv.Stage("a", Contents{Objects: objects, Decrypted: []string{"Zq7-decrypted"}}, nil, 0, noon); changed != want || err != nil || len(inv.Revisions) != 1 {
			t.Errorf("got %t, %v and %d revisions", changed, err, len(inv.Revisions))
		}
	}
	if diff := cmp.Diff([]string{"Zq7-decrypted"}, storedSecrets(t, inv, nil)); diff != "" {
		t.Error(diff)
	}
}
