package manifest

import (
	"strings"
	"testing"
)

func TestABackupIsReadOnlyIfItIsNamed(t *testing.T) {
	const (
		mark     = BackupMark + "1. It may hold Secrets.\n"
		saved    = "---\n{apiVersion: v1, kind: Secret, metadata: {name: saved, annotations: {" + CreateOnlyAnnotation + ": \"true\"}}}\n"
		declared = "---\n{apiVersion: v1, kind: Secret, metadata: {name: declared}}\n"
	)
	for name, c := range map[string]struct {
		text          string
		named         bool
		read, skipped bool
		refusal       string
	}{
		"in a folder":                    {text: mark + saved, skipped: true},
		"named":                          {text: mark + saved, named: true, read: true},
		"of a later format":              {text: BackupMark + "2.\nanything: [", skipped: true},
		"checked out on Windows":         {text: "\ufeff" + strings.ReplaceAll(mark+saved, "\n", "\r\n"), skipped: true},
		"below a licence":                {text: "# Copyright\n\n---\n" + mark + saved, skipped: true},
		"of a repair, cut short":         {text: `{"kind":"SlipwayRepairBackup","format":1}` + "\n" + `{"action":"rel`, skipped: true},
		"edited into a manifest":         {text: mark + saved + declared, refusal: "data.yaml:5: the file starts with the header of a Slipway backup"},
		"a manifest that quotes one":     {text: declared + mark, read: true},
		"a manifest that is create-only": {text: saved, read: true},
	} {
		t.Run(name, func(t *testing.T) {
			bundle, err := Parse([]File{
				{Name: "app.yaml", Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}"), Discovered: true},
				{Name: "data.yaml", Data: []byte(c.text), Discovered: !c.named},
			})
			if (err != nil) != (c.refusal != "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("the error is %v, want %q", err, c.refusal)
			}
			if read := len(bundle.Objects) > 1; read != c.read {
				t.Errorf("it yields %d objects", len(bundle.Objects)-1)
			}
			if warned := len(bundle.Skipped) == 1 && bundle.Skipped[0].Fix != ""; warned != c.skipped {
				t.Errorf("it skips %v", bundle.Skipped)
			}
		})
	}
}
