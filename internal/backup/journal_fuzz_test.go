package backup

import (
	"bytes"
	"errors"
	"testing"
)

func FuzzAJournalIsReadWholeOrRefusedByItsLine(f *testing.F) {
	f.Add(read(f, journalSample))
	f.Add([]byte(`{"kind":"SlipwayRepairBackup","format":1}` + "\n" + `{"action":"a","before":{"kind":"A","metadata":{"name":"a"}}}` + "\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		lines := bytes.Count(data, []byte("\n"))
		_, entries, err := ReadJournal(bytes.NewReader(data))
		if damage, ok := errors.AsType[*Damage](err); err != nil && (!ok || damage.Line > lines+1 || entries != nil) {
			t.Errorf("got %v with %d entries", err, len(entries))
		}
		if err == nil && len(entries) < lines-1 {
			t.Errorf("%d whole lines gave %d entries", lines, len(entries))
		}
	})
}
