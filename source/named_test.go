package source_test

import (
	"testing"

	"github.com/slipway-k8s/slipway/source"
)

func TestANameHoldsNoCredentialsAndTheInnerOneWins(t *testing.T) {
	file := source.Bytes("a.yaml", nil)
	for want, s := range map[string]source.Source{
		"dir/*.y?ml":                      source.Named("dir/*.y?ml", file),
		"https://example.test/a@1.yaml":   source.Named("https://me:p@ss@example.test/a@1.yaml?token=x#sha256=00", file),
		"prod in git@example.test:org/ci": source.Named("prod in git@example.test:org/ci", file),
		"inner":                           source.Named("outer", source.Named("inner", file)),
	} {
		if files, err := s.Read(t.Context(), source.Target{}); err != nil || len(files) != 1 || files[0].Source != want {
			t.Errorf("got %+v, %v, want a file of %q", files, err, want)
		}
	}
}
